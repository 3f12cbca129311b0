"""Prints the table in docs/hands.md.

python benchmarks/hands.py DATA [--keep FOLDER]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from accuracy import heading, row

import kinevox
from kinevox.body.kinematics import log
from kinevox.core.hand import FINGER_POINTS
from kinevox.hands.model import palm_axes

TAKES = ("stage", "desk", "clips/signing.mkv")


def timed(path, **options):
    """The result, and the CPU's milliseconds for each frame."""
    start = time.process_time()
    result = kinevox.run(path, people=1, **options)
    return result, 1000 * (time.process_time() - start) / len(result.processed_frames)


def spread_of(rotations):
    """The median and the 95th percentile of their angles."""
    degrees = np.degrees(np.linalg.norm(log(rotations), axis=-1))
    return "{:.1f}, {:.1f}".format(*np.nanpercentile(degrees, [50, 95]))


def measures(result):
    hands = result.hands.astype(float)
    found = np.isfinite(hands).all((2, 3)).sum(0) / len(result.processed_frames)
    index, little = hands[:, :, FINGER_POINTS[[1, 4], 0]].transpose(2, 0, 1, 3)
    widths, palms = 1000 * np.linalg.norm(index - little, axis=-1), palm_axes(hands)
    steps = palms[1:] @ palms[:-1].mT
    return (
        "{:.0%}, {:.0%}".format(*found),
        f"{np.nanmean(widths):.1f} ± {np.nanstd(widths):.1f}",
        spread_of(steps),
        spread_of(steps[1:] @ steps[:-1].mT),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the results")
    arguments = parser.parse_args()
    timed(arguments.data / TAKES[-1], hands=True, frames=(0, 10))  # loads the networks
    heading("Take", "Found", "Palm width, mm", "Rotation", "Its change", "Body, ms", "Hands, ms")
    for name in TAKES:
        _, body_ms = timed(arguments.data / name)
        result, both_ms = timed(arguments.data / name, hands=True)
        print(row(f"`{name}`", *measures(result), round(body_ms), round(both_ms - body_ms)))
        if arguments.keep:
            kinevox.save(result, arguments.keep / f"{Path(name).stem}-hands.npz")


if __name__ == "__main__":
    main()
