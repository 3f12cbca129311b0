"""Prints how often the search pairs the wrong sightings, with and without its network.

python benchmarks/association.py MOTIONS [--split test] [--weights DIR]
"""

import argparse
from pathlib import Path

import numpy as np
from ablations import search_by_association
from accuracy import heading, row
from spread import spread

from kinevox.core.camera import aimed_camera
from kinevox.core.rig import Rig
from kinevox.core.skeleton import root
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS, make_take
from kinevox.geometry.assignment import Assignment
from kinevox.geometry.lifting import estimate_rays
from kinevox.inference.weights import Weights
from kinevox.training.bodies import random_sizes, rebuild, rotated
from kinevox.training.faults import observe
from kinevox.training.motions import MotionBank
from kinevox.voxel.detection import search
from kinevox.voxel.networks import Networks

SEEDS, MOMENTS = 4, 100
PLACES = 1.2 * (np.array(list(np.ndindex(3, 3))) - 1.0)


def tripods(rng):
    """Two cameras at hip height, where everybody's hips lie in one epipolar plane."""
    headings = rng.uniform(0, 2 * np.pi) + np.array([0, rng.uniform(0.7, 2.1)])
    centres = np.column_stack([6 * np.cos(headings), 6 * np.sin(headings), rng.uniform(1, 1.3, 2)])
    target, field = np.array([0, 0, 1.0]), np.radians(70)
    return Rig(
        tuple(aimed_camera(str(v), at, target, field, (1920, 1080)) for v, at in enumerate(centres))
    )


def group(unison, children=0.0):
    """Six people who face one way, on a loose grid."""

    def scene(rng, bank):
        poses = bank.joints[bank.sample_rows(rng, 1 if unison else 6).repeat(6 if unison else 1)]
        poses[..., :2] -= root(poses)[:, None, :2]
        poses = rotated(poses, np.full(6, rng.uniform(0, 2 * np.pi)))
        people = rebuild(rng, poses[None], random_sizes(rng, 6, children))[0]
        people[..., :2] += rng.normal(rng.permutation(PLACES)[:6], 0.15)[:, None]
        return tripods(rng), people

    return scene


def take(name):
    def scene(rng, bank):
        made = make_take(bank, name, 2, rng.integers(2**31), frames=1)
        return made.rig, made.people[0]

    return scene


SCENES = {
    "Six in unison": group(True),
    "The same, half of them children": group(True, 0.5),
    "Six in their own poses": group(False),
    **{f"`{name}`": take(name) for name in ("hall", "couple", "platform")},
}
SEARCHES = {"No Human Detection Network": search_by_association, "The default": search}


def wrong_percent(bank, networks, scene, seed):
    """For each search: of the people whom both cameras see, those not given their own pair."""
    rng, wrong, people = np.random.default_rng(seed), np.zeros(len(SEARCHES)), 0
    for _ in range(MOMENTS):
        rig, poses = scene(rng, bank)
        sightings, whose = observe(rng, rig, poses, STANDARD_FAULTS)
        pairs = {(person, person) for person in np.flatnonzero(np.bincount(whose) == 2)}
        if not pairs:
            continue
        rays = estimate_rays(sightings.with_mirrors(), rig, networks.depth)
        for index, find in enumerate(SEARCHES.values()):
            found = find(Assignment(rays), rig, np.arange(2), networks)
            wrong[index] += len(pairs - {tuple(whose[rows // 2]) for _, rows in found})
        people += len(pairs)
    return 100 * wrong / people


def main(motions, split, weights):
    bank, networks = MotionBank.load(motions, split), Networks(Weights.open(weights))
    heading("Wrongly paired or missed, %", *SEARCHES, "The difference")
    for name, scene in SCENES.items():
        before, after = np.transpose(
            [wrong_percent(bank, networks, scene, s) for s in range(SEEDS)]
        )
        print(row(name, spread(before), spread(after), spread(after - before, True)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--weights", type=Path)
    main(**vars(parser.parse_args()))
