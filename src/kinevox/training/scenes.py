"""Synthetic single frames: a rig, people and what a faulty detector makes of them."""

from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS, root
from kinevox.training.bodies import random_sizes, rebuild, rotated
from kinevox.training.faults import Faults, observe
from kinevox.training.motions import MotionBank
from kinevox.training.postures import vary
from kinevox.training.rigs import random_rig

# How often a rig has 1 to 8 cameras. Few cameras are the hard case, so they are sampled most.
_VIEW_PROBABILITIES = np.array([16, 24, 22, 14, 10, 6, 4, 4]) / 100
_CHILDREN = 0.1
_PERSONAL_SPACE_M = 0.4
# How often everybody holds one pose, as in a class. Then only their places tell them apart.
_IN_UNISON = 0.25


@dataclass(frozen=True, eq=False)
class Scene:
    """One moment, with its truth."""

    rig: Rig
    people: Floats  # (P, 23, 3)
    ground: Floats  # (P,) the height of what each stands on
    sightings: Sightings
    person: Ints  # (S,) whom each sighting is of; -1 for nobody


@dataclass(frozen=True, eq=False)
class Scenes:
    """Endless scenes from a motion bank, on random rigs or on one given upright rig."""

    bank: MotionBank
    rig: Rig | None = None

    heatmaps = "generated"

    def moment(self, rng: np.random.Generator) -> Scene:
        """A few people or a crowd, with a false person now and then."""
        radius = np.exp(rng.uniform(np.log(1.0), np.log(6.0)))
        rig, middle, radius = self._stage(rng, 1 + rng.choice(8, p=_VIEW_PROBABILITIES), radius)
        count = 1 + int(rng.integers(min(12, int(2 + 2.5 * radius))))
        people, ground = self._people(rng, count + 1, middle, radius, rng.random() < _IN_UNISON)
        false = np.full((len(rig), *people.shape[1:]), np.nan)
        if rng.random() < 0.4:
            false[rng.integers(len(rig))] = people[0] + rng.normal(
                0, rng.uniform(0, 0.1), (JOINTS, 3)
            )
        people, ground = people[1:], ground[1:]
        if len(people) > 1 and self.bank.couples and rng.random() < 0.15:
            people[:2] = self._couple(rng) + np.append(root(people[0])[:2], ground[0])
            ground[1] = ground[0]
        distance = np.linalg.norm(root(people)[:, None, :2] - root(people)[:, :2], axis=-1)
        distance[:2, :2] = np.inf
        apart = ~np.tril(distance < _PERSONAL_SPACE_M, -1).any(1)
        people, ground = people[apart], ground[apart]
        return Scene(rig, people, ground, *observe(rng, rig, people, Faults.random(rng), false))

    def line_up(self, rng: np.random.Generator, count: int) -> Scene:
        """Many people who do not hide each other: a cheap way to many varied sightings."""
        rig, middle, radius = self._stage(rng, 3, rng.uniform(1, 6))
        people, ground = self._people(rng, count, middle, radius, unison=False)
        faults = replace(Faults.random(rng), people_hide=False, missed=0)
        return Scene(rig, people, ground, *observe(rng, rig, people, faults))

    def _stage(
        self, rng: np.random.Generator, views: int, radius: float
    ) -> tuple[Rig, Floats, float]:
        """A rig, and the middle and radius of the floor that it films."""
        if self.rig is None:
            return random_rig(rng, views, radius), np.zeros(2), radius
        # The point nearest to every optical axis, with a weak prior 4 m ahead for parallel axes.
        forward = np.array([camera.rotation[2] for camera in self.rig.cameras])
        across = 1.001 * np.eye(3) - forward[:, :, None] * forward[:, None]
        ahead = self.rig.centres + 4 * forward
        middle = np.linalg.solve(across.sum(0), (across @ ahead[..., None]).sum(0))[:2, 0]
        reach = np.median(np.linalg.norm(self.rig.centres[:, :2] - middle, axis=1))
        return self.rig, middle, float(0.6 * reach)

    def _people(
        self, rng: np.random.Generator, count: int, middle: Floats, radius: float, unison: bool
    ) -> tuple[Floats, Floats]:
        poses, others = self.bank.joints[self.bank.sample_rows(rng, 2 * count)].reshape(
            2, count, -1, 3
        )
        poses = vary(rng, poses, others)
        poses = poses[:1].repeat(count, 0) if unison else poses
        people = rebuild(rng, poses[None], random_sizes(rng, count, _CHILDREN))[0]
        ground = rng.normal(0, 0.1) + (rng.random(count) < 0.08) * rng.uniform(0, 1.6, count)
        heading, reach = rng.uniform(0, 2 * np.pi, count), radius * np.sqrt(rng.random(count))
        positions = middle + reach[:, None] * np.column_stack([np.cos(heading), np.sin(heading)])
        return people + np.column_stack([positions, ground])[:, None], ground

    def _couple(self, rng: np.random.Generator) -> Floats:
        first, second = self.bank.couples[rng.integers(len(self.bank.couples))]
        moment = rng.integers(min(first.stop - first.start, second.stop - second.start))
        poses = self.bank.joints[[first.start + moment, second.start + moment]]
        poses[..., :2] -= root(poses[0])[:2]
        poses = rotated(poses, np.full(2, rng.uniform(0, 2 * np.pi)))
        return rebuild(rng, poses[None], random_sizes(rng, 2, 0))[0]
