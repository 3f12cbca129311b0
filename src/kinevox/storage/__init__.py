"""Atomic files, locks, tables on disk, and checkpoints."""
