"""Calibration from the people in the footage."""
