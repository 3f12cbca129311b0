"""Many takes in one go, on this machine or on a Ray cluster."""
