"""Hands: a kinematic model of the fingers, and its fit to what the cameras saw."""
