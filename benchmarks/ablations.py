"""Prints what each voxel network adds to the default pipeline, for docs/paper-tables.md.

python benchmarks/ablations.py DATA
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from accuracy import heading, row

import kinevox
from kinevox.evaluation.protocols import evaluate_actors
from kinevox.evaluation.synthetic import compare
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.evaluation.tracks import score_tracks
from kinevox.geometry.triangulation import refine
from kinevox.training.motions import MotionBank
from kinevox.voxel import stage
from kinevox.voxel.detection import Proposal

REAL = [("shelf", "01234"), ("shelf", "02"), ("campus", "012"), ("campus", "0")]
SYNTHETIC = [("couple", 2), ("hall", 2)]
TAKES, FRAMES = 4, 45


def search_by_association(assignment, *_):
    """Every group of sightings is a person, the best supported first."""
    found = []
    while groups := assignment.groups():
        best = max(groups, key=lambda group: group.support)
        found.append((Proposal(best.root, 1.0, np.full(4, 0.6)), best.rows))
        assignment.take(best.rows)
    return found


def localise_by_triangulation(_, candidates, inside, *__):
    """Robust triangulation, from the median of the poses that the depth network lifts."""
    for person, rays in zip(candidates, inside, strict=True):
        lifted = np.median(rays.origin[:, None] + rays.points, axis=0)
        yield refine(lifted, person.rays, person.placement.size)


ROWS = {
    "The default": nullcontext(),
    "No Human Detection Network": patch.object(stage, "search", search_by_association),
    "Triangulation for the Joint Localization Network": patch.object(
        stage.VoxelStage, "_localise", localise_by_triangulation
    ),
}


def real(data, name, cameras):
    result = kinevox.run(data / name, cameras=list(cameras))
    truth = data / "truth" / f"{name}_actorsGT.mat"
    scores = evaluate_actors(result, truth, name, fit_scale=len(cameras) == 1)
    return f"{scores['pcp']:.2f}"


def synthetic(bank, scene, cameras):
    runs = (
        compare([make_take(bank, scene, cameras, seed, frames=FRAMES)], kinevox.Settings())
        for seed in range(TAKES)
    )
    scores = [score_tracks(run.truth, run.found) for run in runs]
    errors, false = [s.error_mm for s in scores], sum(s.false_people for s in scores)
    return f"{np.mean(errors):.1f} ± {np.std(errors, ddof=1):.1f}, {false}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a folder with shelf, campus, truth and motions")
    data = parser.parse_args().data
    bank = MotionBank.load(data / "motions", "test")
    names = [f"{name} {','.join(cameras)}" for name, cameras in REAL]
    heading("Pipeline", *names, *(f"`{scene}`, {count} cameras" for scene, count in SYNTHETIC))
    for title, change in ROWS.items():
        with change:
            cells = [real(data, *case) for case in REAL]
            print(row(title, *cells, *(synthetic(bank, *case) for case in SYNTHETIC)), flush=True)
