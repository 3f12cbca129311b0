"""A given calibration's poses and clocks, refined from the people of one take."""
