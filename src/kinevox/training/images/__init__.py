"""Training the image networks."""
