"""Sightings to people: projection decay, detection and localisation."""
