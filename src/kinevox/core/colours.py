"""Each track's colour, which is the same in every image and file."""

import colorsys

Colour = tuple[int, int, int]

_HUE_STEP = 0.618  # the golden ratio, which keeps any run of tracks far apart


def track_colour(track: int, *, pale: bool = False) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(
        (0.08 + track * _HUE_STEP) % 1, 0.35 if pale else 0.9, 255
    )
    return round(red), round(green), round(blue)
