"""Cameras in, a stream of skeletons out."""
