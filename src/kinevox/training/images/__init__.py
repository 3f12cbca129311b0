"""Training the networks that read pictures."""
