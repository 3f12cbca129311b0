"""What other tools open. A new format is a module here and a line in `outputs.py`."""
