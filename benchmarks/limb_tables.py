"""Redoes the limb depth paper's Tables 1 and 2 on renders, and prints them as Markdown.

    python benchmarks/limb_tables.py MOTIONS [--folder runs/limb-tables] [--steps 700]

It trains four models, and resumes if it is stopped. docs/paper-tables.md has the method.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from kinevox.core.image_presets import LIMB_PRESETS
from kinevox.core.skeleton import BODY
from kinevox.evaluation.lifting import lift_all
from kinevox.evaluation.monocular import score_poses
from kinevox.evaluation.rendered import rendered_images
from kinevox.inference.weights import LIMB_DEPTH, Weights
from kinevox.training.image_recipes import image_recipe
from kinevox.training.motions import MotionBank
from kinevox.training.train import Plan, train

RENDERS = 1000
# Their depth maps, and whether their heatmaps are supervised.
MODELS = {"a": ("none", False), "b": ("none", True), "c": ("limb", True), "joint": ("joint", True)}
# Each row's model, and the paper's figures on Human3.6M.
TABLE_1 = {
    "Joint depth maps": ("joint", (37.9, 50.2, 41.0)),
    "Limb depth maps": ("c", (36.3, 49.3, 39.3)),
}
TABLE_2 = {
    "(a) Direct regression": ("a", (30.1, 37.5, 52.9)),
    "(b) With heatmaps": ("b", (27.7, 37.9, 51.7)),
    "(c) With heatmaps and limb depth maps": ("c", (25.9, 36.3, 48.8)),
}
COLUMNS = {
    "mpjpe_xy_mm": "MPJPE (X, Y)",
    "mpjpe_z_mm": "MPJPE (Z)",
    "mpjpe_mm": "MPJPE",
    "p_mpjpe_mm": "P-MPJPE",
}


def print_table(title, rows, columns, scores):
    print(f"\n| {title} | " + " | ".join(f"{COLUMNS[c]} | Paper" for c in columns) + " |")
    print("| --- " * (1 + 2 * len(columns)) + "|")
    for label, (model, papers) in rows.items():
        ours = (getattr(scores(model), column) for column in columns)
        print(
            f"| {label} | "
            + " | ".join(f"{a:.1f} | {b}" for a, b in zip(ours, papers, strict=True))
            + " |"
        )


def main(motions, folder, steps):
    training, held_out, test = (MotionBank.load(motions, s) for s in ("train", "val", "test"))
    for name, (maps, heatmaps) in MODELS.items():
        if not LIMB_DEPTH.index(folder / name).exists():
            print(f"Training {name}", flush=True)
            preset = replace(LIMB_PRESETS["default"], depth_maps=maps, heatmaps=heatmaps)
            recipe = image_recipe(preset, [training], lambda _: held_out)
            train(Plan(recipe, {LIMB_DEPTH.name: steps}), folder / name)
    images = list(rendered_images(test, RENDERS))
    runs = {
        name: lift_all(Weights.open(folder / name).model(LIMB_DEPTH), images) for name in MODELS
    }
    print_table(
        "Table 1",
        TABLE_1,
        list(COLUMNS)[1:],
        lambda m: score_poses(runs[m].along_rays, runs[m].truth, BODY),
    )
    print_table(
        "Table 2",
        TABLE_2,
        list(COLUMNS)[:3],
        lambda m: score_poses(runs[m].lifted, runs[m].truth, BODY),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/limb-tables"))
    parser.add_argument("--steps", type=int, default=700, help="for each model")
    main(**vars(parser.parse_args()))
