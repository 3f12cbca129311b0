"""Finds the cameras that contradict the rest, and the cause."""
