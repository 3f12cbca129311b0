"""Prints the tables of gait in docs/accuracy.md, and the times of its outputs and of the edits.

python benchmarks/gait.py DATA [--only events,clips,time]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from accuracy import heading, row
from kinematics.labelled import LabelledGait

import kinevox
from kinevox.core.result import COLUMNS
from kinevox.core.series import interpolated
from kinevox.core.skeleton import BIG_TOES, HEELS
from kinevox.formats.exports.trials import write_trials

SIDES = ("left", "right")
MATCHED_S = 0.15
FOOT_FLAT = (0.3, 0.6)  # of a stance
SEEDS = 3
OUTPUTS = (
    *(f"a-{word}.csv" for word in ("gait", "cycles", "repetitions", "summary", "com", "angles")),
    *("a-angles.png", "a.c3d", "a.trc", "a.mot"),
)
LENGTHS = (100, 10_000, 100_000)


def event_errors(gait, truth):
    """Milliseconds late by kind, and how many labelled events were not found."""
    errors, missed = {"strike": [], "toe_off": []}, 0
    for (side, kind), times in truth.events.items():
        found = gait.events["time"][(gait.events["side"] == side) & (gait.events["kind"] == kind)]
        for labelled in times:
            error = min(found - labelled, key=abs, default=np.inf)
            missed += abs(error) > MATCHED_S
            errors[kind] += [1000 * error] * int(abs(error) <= MATCHED_S)
    return errors, missed


def belt_velocity(truth):
    """The toe markers' mean velocity (2,) while the feet are flat."""
    walk, slopes = truth.walk, []
    for side, toe in zip(SIDES, BIG_TOES, strict=True):
        strikes, offs = truth.events[side, "strike"], truth.events[side, "toe_off"]
        starts = strikes[strikes < offs[-1]]
        flat = starts + np.outer(FOOT_FLAT, offs[np.searchsorted(offs, starts)] - starts)
        first, last = interpolated(walk.joints[:, toe, :2], flat * walk.fps)
        slopes += [*(last - first) / np.diff(flat, axis=0).T]
    return np.mean(slopes, 0)


def stride_errors(gait, truth, on_belt):
    """Percent, against the heel marker's travel between labelled strikes, with the belt's."""
    walk, errors, belt = truth.walk, [], on_belt * belt_velocity(truth)
    for side, heel in zip(SIDES, HEELS, strict=True):
        strikes, own = truth.events[side, "strike"], gait.strides[gait.strides["side"] == side]
        prints = interpolated(walk.joints[:, heel, :2], strikes * walk.fps)
        lengths = np.linalg.norm(np.diff(prints - np.outer(strikes, belt), axis=0), axis=1)
        for strike, length in zip(strikes, lengths, strict=False):
            errors += [
                *100 * (own["stride_m"][abs(own["strike_s"] - strike) < MATCHED_S] / length - 1)
            ]
    return errors


def events(data):
    takes = {path.stem: LabelledGait.of_c3d(path) for path in sorted(data.glob("gait/*.c3d"))}
    takes["OpenSim's walk"] = LabelledGait.of_opensim_walk(data / "gait" / "opensim")
    takes["OpenSim's run"] = LabelledGait.of_opensim_run(data / "gait" / "opensim")
    heading(
        *("Take, cameras", "Events", "Missed", "Median, ms", "Worst", "Strikes late by"),
        *("Toe-offs late by", "Strides", "Worst length, %"),
    )
    for name, truth in takes.items():
        for views in (3, 1):
            strikes, offs, lengths, missed = [], [], [], 0
            for seed in range(SEEDS):
                gait = kinevox.analyse_gait(truth.walk.filmed(views, seed).run())
                errors, lost = event_errors(gait, truth)
                strikes, offs = strikes + errors["strike"], offs + errors["toe_off"]
                lengths += stride_errors(gait, truth, not name.startswith("overground"))
                missed += int(lost)
            sizes = np.abs(strikes + offs)
            times = np.median(sizes), sizes.max(), np.mean(strikes), np.mean(offs)
            worst = np.abs(lengths).max() if lengths else np.nan
            counts = len(sizes) + missed, missed
            print(row(f"{name}, {views}", *counts, *times, len(lengths), worst), flush=True)


def clips(data):
    for name in ("walk_side", "dumbbell"):
        gait = kinevox.analyse_gait(kinevox.run(data / "clips" / f"{name}.mp4"))
        indices = ", ".join(f"{key} {value:.1f}%" for key, value in gait.symmetry(0).items())
        print(f"{name}: {len(gait.strides)} strides. {indices}", *gait.notes)


def timing(data):
    """Of the treadmill's walk, repeated."""
    walk = LabelledGait.of_c3d(data / "gait" / "treadmill.c3d").walk.filmed(3).run()

    def repeated(count):
        frames = np.arange(count)
        rows = {key: getattr(walk, key)[frames % len(walk)] for key in COLUMNS}
        rows |= {"frame": frames, "time": frames / walk.metadata.fps, "track": 2 * frames // count}
        return replace(walk, **rows, processed_frames=frames)

    with TemporaryDirectory() as folder:
        jobs = {
            name: lambda result, name=name: kinevox.save(result, Path(folder, name), overwrite=True)
            for name in OUTPUTS
        } | {
            "--table": lambda result: write_trials([("a", result)], Path(folder, "a.csv")),
            "--frames": lambda result: kinevox.trim(result, "1s"),
            "--rate 30": lambda result: kinevox.resample(result, 30),
            "--in-place": kinevox.in_place,
            "--join": lambda result: kinevox.join_tracks(result, [0, 1]),
        }
        results = [repeated(count) for count in (100, *LENGTHS)]  # the first pays for imports
        heading("CPU ms, by frames", *(f"{count:,}" for count in LENGTHS))
        for name, job in jobs.items():
            spent = []
            for result in results:
                started = time.process_time()
                job(result)
                spent.append(1000 * (time.process_time() - started))
            print(row(name, *spent[1:]), flush=True)


if __name__ == "__main__":
    parts = {"events": events, "clips": clips, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with gait and clips")
    parser.add_argument("--only", default=",".join(parts))
    arguments = parser.parse_args()
    for name in arguments.only.split(","):
        parts[name](arguments.data)
