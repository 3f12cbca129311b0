"""Rendered people with exact truth, drawn in PyTorch on the device that trains."""
