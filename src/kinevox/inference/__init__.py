"""The networks' runtimes, their weights, and downloads."""
