"""Images to sightings."""
