"""Redoes FasterVoxelPose+'s Tables 2 to 4 in one rendered room, and prints them as Markdown.

    python benchmarks/paper_tables.py MOTIONS [--folder runs/tables] [--seeds 2] [--scale 1]

It resumes if it is stopped. docs/paper-tables.md has the method.
"""

import argparse
import json
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from accuracy import heading, row
from room.filming import Room, depth_errors, moments, room_backbone
from room.voxels import SeenScenes, make_samples, score, trained
from spread import spread

from kinevox.core.preset import EDN_ROWS, PRESETS, Preset, with_decay, with_edn
from kinevox.training.motions import MotionBank

TRAINING_MOMENTS, TEST_MOMENTS = 500, 100
VIEWS, CURVE_VIEWS, CURVE_ERRORS_MM = (5, 4, 3, 2, 1), (5, 2), (25, 50, 100, 200, 400)


@dataclass(frozen=True)
class Variant:
    """A pair of voxel networks, and the views and depth errors that it is scored with."""

    preset: Preset
    edn: str | None = None
    depth_error_mm: int | None = None  # in training. None is the Depth Estimator's own.
    tests: tuple = tuple((views, None) for views in VIEWS)


SETTLED = replace(PRESETS["default"], cube_m=PRESETS["paper"].cube_m, unsettled_first=False)
JOINT = replace(SETTLED, settle=False)
ROOT = replace(JOINT, decay=PRESETS["paper"].decay)
NONE, FIVE_VIEWS = with_decay(ROOT, "none"), ((5, None),)
CURVE = tuple((views, error) for views in CURVE_VIEWS for error in CURVE_ERRORS_MM)
# Those that differ only in their EDN follow each other, as they share their samples.
VARIANTS = {
    "none": Variant(NONE, tests=Variant.tests + CURVE),
    "none-a": Variant(NONE, "a"),
    "root": Variant(ROOT),
    **{f"root-{r}": Variant(ROOT, r, tests=FIVE_VIEWS) for r in EDN_ROWS if r != "e"},
    "joint": Variant(JOINT),
    "settled": Variant(replace(SETTLED, exclude_others=False)),
    "own-rays": Variant(replace(JOINT, exclude_others=True)),
    "both": Variant(SETTLED),
    **{
        f"error-{mm}": Variant(ROOT, None, mm, tuple((views, mm) for views in CURVE_VIEWS))
        for mm in CURVE_ERRORS_MM
    },
    **{
        f"sigma-{mm}": Variant(with_decay(ROOT, "root", mm / 1000), tests=FIVE_VIEWS)
        for mm in (100, 300)
    },
}
TABLE_2 = {
    "No decay, EDN (a)": "none-a",
    "No decay": "none",
    "Root decay": "root",
    "Per-joint decay": "joint",
    "Per-joint decay, settled depth": "settled",
    "Per-joint decay, own rays": "own-rays",
    "Per-joint decay, both": "both",
}
TABLE_3 = {"100 mm": "sigma-100", "200 mm": "root", "300 mm": "sigma-300"}
TABLE_4 = {f"({r})": "root" if r == "e" else f"root-{r}" for r in EDN_ROWS}


def measure(motions, folder, seeds, scale):
    """Each variant's scores for each seed, by views and depth error. Files keep those done."""
    backbone = room_backbone(motions, folder / "backbone", scale)
    test = moments(Room(MotionBank.load(motions, "test")), backbone, TEST_MOMENTS, 1)
    print("Root depths are off by {:.0f} mm (median) and {:.0f} (RMS).".format(*depth_errors(test)))

    @cache
    def training():
        room = Room(MotionBank.load(motions, "train"))
        return moments(room, backbone, round(scale * TRAINING_MOMENTS), 2)

    @lru_cache(1)
    def samples(preset, error_mm):
        return make_samples(SeenScenes(training(), error_mm), preset, scale)

    def scores(name, seed):
        variant, path = VARIANTS[name], folder / f"{name}-{seed}.json"
        if not path.exists():
            print(f"Training {name}, seed {seed}", flush=True)
            own = samples(variant.preset, variant.depth_error_mm)
            networks = trained(with_edn(variant.preset, variant.edn), own, seed, scale)
            path.write_text(json.dumps([score(networks, test, *case) for case in variant.tests]))
        return dict(zip(variant.tests, json.loads(path.read_text()), strict=True))

    return {name: [scores(name, seed) for seed in range(seeds)] for name in VARIANTS}


def print_tables(scores):
    def values(name, views=5, error_mm=None, figure="MPJPE"):
        return np.array([seed[views, error_mm][figure] for seed in scores[name]])

    for figure in ("MPJPE", "AP50", "AP100", "Recall"):
        heading(f"Table 2: {figure}", *(f"{views} views" for views in VIEWS))
        for label, name in TABLE_2.items():
            print(row(label, *(spread(values(name, v, figure=figure)) for v in VIEWS)))
    for title, names in (("Table 3", TABLE_3), ("Table 4", TABLE_4)):
        heading(title, *names)
        print(row("MPJPE", *(spread(values(name)) for name in names.values())))
    for figure in ("MPJPE", "AP100"):
        heading(f"{figure} by the root depth's error", *(f"{mm} mm" for mm in CURVE_ERRORS_MM))
        for views in CURVE_VIEWS:
            none = [values("none", views, mm, figure) for mm in CURVE_ERRORS_MM]
            root = [values(f"error-{mm}", views, mm, figure) for mm in CURVE_ERRORS_MM]
            print(row(f"{views} views, no decay", *map(spread, none)))
            print(row(f"{views} views, root decay", *map(spread, root)))
            print(row("The difference", *(spread(d, signed=True) for d in np.subtract(root, none))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/tables"))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--scale", type=float, default=1, help="times the training budget")
    print_tables(measure(**vars(parser.parse_args())))
