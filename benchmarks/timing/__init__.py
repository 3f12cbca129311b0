"""The groups of speed.py."""
