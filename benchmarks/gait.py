"""Prints the tables of gait in docs/accuracy.md.

python benchmarks/gait.py DATA [--only events,clips]
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import heading, row
from kinematics.labelled import LabelledGait

import kinevox
from kinevox.core.series import interpolated
from kinevox.core.skeleton import BIG_TOES, HEELS

SIDES = ("left", "right")
MATCHED_S = 0.15
FOOT_FLAT = (0.3, 0.6)  # of a stance
SEEDS = 3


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


if __name__ == "__main__":
    parts = {"events": events, "clips": clips}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with gait and clips")
    parser.add_argument("--only", default=",".join(parts))
    arguments = parser.parse_args()
    for name in arguments.only.split(","):
        parts[name](arguments.data)
