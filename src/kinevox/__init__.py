"""Markerless motion capture."""
