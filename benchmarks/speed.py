"""Prints the tables of docs/performance.md. Run it on an idle machine.

python benchmarks/speed.py DATA
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

import kinevox
from kinevox.networks.projection import planes, volume_from_rays
from kinevox.training.bodies import rebuild
from kinevox.training.faults import Faults, observe
from kinevox.training.motions import FPS, MotionBank
from kinevox.training.rigs import ring_rig
from kinevox.voxel.projection import Planes

REPEATS = 3


def seconds(work, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def dense(*arguments):
    return Planes(*(plane.numpy() for plane in planes(volume_from_rays(*arguments))))


def command(*arguments):
    line = [sys.executable, "-m", "kinevox", *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def step_through(rig, frames):
    pipeline = kinevox.Pipeline(rig)
    return seconds(lambda: [pipeline.step(frame) for frame in frames], 1) / len(frames)


def recordings(data, scratch):
    shelf, lab = data / "shelf", data / "lab"
    kinevox.run(shelf, frames=(300, 305))  # compiles the kernels, if that is still to do
    print("| Work | ms a frame |\n| --- | --- |")

    def report(label, frames, work, repeats=REPEATS):
        print(f"| {label} | {1000 * seconds(work, repeats) / frames:.1f} |", flush=True)

    report("Shelf, `kinevox.run`", 301, lambda: kinevox.run(shelf))
    with patch("kinevox.voxel.features.project", dense):
        report(
            "The same with the dense projection, 30 frames",
            30,
            lambda: kinevox.run(shelf, frames=(450, 480)),
            1,
        )
    report("Shelf, `raw=True`", 301, lambda: kinevox.run(shelf, raw=True))
    report(
        "Shelf, `kinevox run`, the whole process",
        301,
        command("run", shelf, "-o", scratch / "a.npz"),
    )
    report("Campus, `kinevox.run`", 222, lambda: kinevox.run(data / "campus"))
    recording = kinevox.open_recording(lab)
    result = kinevox.run(recording)
    report("Demo clip, `kinevox.run`", 100, lambda: kinevox.run(recording), 1)
    report(
        "Demo clip, writing the preview",
        100,
        lambda: kinevox.save(result, scratch / "a.mp4", recording),
        1,
    )
    report(
        "`kinevox run` on one frame of Shelf",
        1,
        command("run", shelf, "--frames", ":301", "-o", scratch / "a.npz"),
    )
    report("`kinevox --help`", 1, command("--help"))


def crowds(data):
    """People on a grid 2 m apart, each with their own movement."""
    bank, counts = MotionBank.load(data / "motions", "val"), (1, 3, 12, 30)
    clips = [clip for clip in bank.clips if clip.stop - clip.start >= 40]
    print("\n| Cameras |", " | ".join(f"{count} people" for count in counts), "|")
    print("| --- " * (1 + len(counts)) + "|")
    for views in (1, 4, 16):
        cells = []
        for count in counts:
            rng, side = np.random.default_rng(0), int(np.ceil(count**0.5))
            poses = np.stack([bank.joints[clips[i % len(clips)]][:40] for i in range(count)], 1)
            people = rebuild(rng, poses, np.ones(count))
            spots = 2.0 * np.column_stack(np.divmod(np.arange(count), side)) - (side - 1)
            people[..., :2] += spots[:, None] - people[..., 11:12, :2]
            rig, faults = ring_rig(rng, views, 1.2 * side), Faults(noise_m=0.015, people_hide=True)
            frames = [
                kinevox.Frame(number, number / FPS, sightings=observe(rng, rig, moment, faults)[0])
                for number, moment in enumerate(people)
            ]
            cells.append(f"{1000 * step_through(rig, frames):.1f}")
        print(f"| {views} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with shelf, campus, lab and motions")
    folder = parser.parse_args().data
    with tempfile.TemporaryDirectory() as temporary:
        recordings(folder, Path(temporary))
    crowds(folder)
