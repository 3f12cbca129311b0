"""People to tracks: their identities, and whether they exist."""
