"""The world frame, the health of a rig, and calibration from footage."""
