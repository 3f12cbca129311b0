"""Prints the tables of docs/accuracy.md.

python benchmarks/accuracy.py DATA [--weights DIR]
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np

import kinevox
from kinevox.evaluation.protocols import evaluate_actors
from kinevox.evaluation.synthetic import compare
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.evaluation.tracks import score_tracks
from kinevox.training.motions import MotionBank

NAMED_ROWS = {"shelf": ["01234", "024", "02", "2"], "campus": ["012", "01", "0"]}
TAKES = 5


def heading(*names):
    print("\n" + row(*names), row(*["---"] * len(names)), sep="\n")


def row(*cells):
    return "| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells) + " |"


def real(data, weights):
    scores = {}
    for name, (cameras, *_) in NAMED_ROWS.items():
        truth = data / "truth" / f"{name}_actorsGT.mat"
        for size in range(len(cameras), 0, -1):
            for subset in combinations(cameras, size):
                recording = kinevox.open_recording(data / name, cameras=subset)
                results = (
                    kinevox.run(recording, weights=weights, raw=raw) for raw in (False, True)
                )
                scores[name, "".join(subset)] = [
                    evaluate_actors(result, truth, name, fit_scale=size == 1) for result in results
                ]
    heading(
        "Recording", "Cameras", "PCP", "Single-frame PCP", "Limb error, mm", "Doubles", "Switches"
    )
    for name, subsets in NAMED_ROWS.items():
        for subset in subsets:
            full, raw = scores[name, subset]
            counts = full["error_mm"], full["doubles"], full["identity_switches"]
            print(row(name, ",".join(subset), f"{full['pcp']:.2f}", f"{raw['pcp']:.2f}", *counts))
    heading(
        "Recording",
        "Cameras",
        "Subsets",
        "Mean PCP",
        "Worst",
        "Mean single-frame PCP",
        "Doubles",
        "Switches",
    )
    for group in dict.fromkeys((name, len(subset)) for name, subset in scores):
        full, raw = zip(
            *(s for (name, subset), s in scores.items() if (name, len(subset)) == group),
            strict=True,
        )
        pcp, raw_pcp = ([s["pcp"] for s in runs] for runs in (full, raw))
        counts = (sum(s[key] for s in full) for key in ("doubles", "identity_switches"))
        print(row(*group, len(full), np.mean(pcp), min(pcp), np.mean(raw_pcp), *counts), flush=True)


def synthetic(data, weights):
    bank = MotionBank.load(data / "motions", "test")
    heading("Scene", "Cameras", "Recall", "Precision", "Error, mm", "False people", "Switches")
    for scene in ("couple", "hall", "platform"):
        for cameras in (2, 3, 4, 8):
            takes = (make_take(bank, scene, cameras, seed) for seed in range(TAKES))
            run = compare(takes, kinevox.Settings(), weights)
            s = score_tracks(run.truth, run.found)
            cells = s.recall, s.precision, s.error_mm, s.false_people, s.identity_switches
            print(row(scene, cameras, *cells), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with shelf, campus, truth and motions")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--only", choices=["real", "synthetic"])
    arguments = parser.parse_args()
    for part in (real, synthetic):
        if arguments.only in (None, part.__name__):
            part(arguments.data, arguments.weights)
