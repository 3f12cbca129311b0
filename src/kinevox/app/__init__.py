"""`kinevox app`: a page in the browser over the Python API, for one folder on this machine."""
