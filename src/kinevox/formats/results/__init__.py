"""kinevox's own files: results and sightings."""
