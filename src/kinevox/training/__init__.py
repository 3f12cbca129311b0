"""Synthetic scenes, losses, training loops and export."""
