"""A lone camera's own motion, from the still background of its images."""
