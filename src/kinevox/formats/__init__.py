"""Users' files: recordings, video, calibrations, keypoints and results."""
