"""Runs recordings: the frame loop, one take with resuming, and batches of takes."""
