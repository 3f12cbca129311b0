"""The kinematic model of a body, and its fit to what the cameras saw."""
