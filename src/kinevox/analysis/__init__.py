"""Measures of a result: gait, repetitions and the centre of mass."""
