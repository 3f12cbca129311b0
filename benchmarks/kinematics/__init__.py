"""Takes with known kinematics, and their scores, for `body.py`."""
