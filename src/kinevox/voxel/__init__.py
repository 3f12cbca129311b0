"""Sightings to people: depth, projection decay, detection, localisation and refinement."""
