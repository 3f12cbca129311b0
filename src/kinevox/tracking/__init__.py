"""People to tracks: identities, gaps and smoothing."""
