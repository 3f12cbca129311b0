from dataclasses import replace

import numpy as np
import pytest
from mishaps import (
    by_number,
    checked,
    inverted,
    started_early,
    strollers,
    swapped,
    turned,
    uneven_ring,
    with_camera,
)
from studio import film, ring, walk

from kinevox import Rig, Sightings
from kinevox.calibration.diagnostics.faults import ALWAYS
from kinevox.calibration.diagnostics.health import diagnose
from kinevox.calibration.lifting import MOST_PROBES
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS

PEOPLE = strollers(70)
RIGS = {views: uneven_ring(views) for views in (2, 3, 5)}
SAMPLES = {views: by_number(film(rig, PEOPLE, STANDARD_FAULTS)) for views, rig in RIGS.items()}


@pytest.fixture
def faults(networks):
    return lambda rig, sample: checked(rig, sample, networks).faults


def named(found):
    return [(fault.cause, *fault.cameras) for fault in found]


@pytest.mark.parametrize("views", RIGS)
def test_a_sound_rig_passes_despite_a_false_detection(faults, views):
    false = np.full((views, 23, 3), np.nan)
    false[0] = walk(1, start=(1.5, 1))[0]
    assert not faults(RIGS[views], by_number(film(RIGS[views], PEOPLE, STANDARD_FAULTS, 1, false)))


@pytest.mark.parametrize("views", [3, 5])
@pytest.mark.parametrize("degrees", [(0, 3, 0), (3, 0, 0), (0, 0, 25), (0, 90, 0)])
def test_a_moved_camera_is_named(faults, views, degrees):
    rig = with_camera(RIGS[views], 1, lambda camera: turned(camera, degrees))
    assert named(faults(rig, SAMPLES[views])) == [("moved", "cam1")]


@pytest.mark.parametrize("views", RIGS)
def test_swapped_cameras_are_named(faults, views):
    assert named(faults(RIGS[views], swapped(SAMPLES[views], 0, 1))) == [
        ("swapped", "cam0", "cam1")
    ]


@pytest.mark.parametrize("views", RIGS)
@pytest.mark.parametrize(
    "mistake", [inverted, lambda camera: replace(camera, translation=camera.centre)]
)
def test_inverted_extrinsics_are_named_in_one_camera_and_in_all(faults, views, mistake):
    rig, sample = RIGS[views], SAMPLES[views]
    assert named(faults(with_camera(rig, 1, mistake), sample)) == [("inverted", "cam1")]
    everyone = Rig(tuple(map(mistake, rig.cameras)))
    assert named(faults(everyone, sample)) == [("inverted", *rig.names)]


@pytest.mark.parametrize(
    ("views", "early"), [(2, {1: 4}), (3, {0: -4}), (5, {2: 20}), (3, {1: 6, 2: -9})]
)
def test_cameras_out_of_sync_are_named_with_their_offsets(networks, views, early):
    check = checked(RIGS[views], started_early(SAMPLES[views], early), networks)
    assert named(check.faults) == [("out of sync", f"cam{view}") for view in early]
    assert [-own.lag for own in check.corrections] == pytest.approx([*early.values()], abs=0.5)


@pytest.mark.parametrize("views", RIGS)
def test_a_knock_is_found_with_its_frame(faults, views):
    rig = RIGS[views]
    after = by_number(film(with_camera(rig, 1, lambda c: turned(c, (3, 2, 0))), PEOPLE)[45:])
    [fault] = faults(rig, SAMPLES[views] | after)
    assert named([fault]) == [("moved", "cam1")]
    assert 42 <= fault.seen_in.start <= 45
    assert fault.seen_in.stop == ALWAYS.stop


def test_a_camera_that_loses_the_subject_and_keeps_a_bystander_was_not_knocked(faults):
    rig, false = RIGS[5], np.full((5, 23, 3), np.nan)
    false[1] = walk(1, start=(1.5, 1), heading=2)[0]
    sample = by_number(film(rig, PEOPLE[:1], false=false))
    for number in range(45, 70):
        seen = sample[number]
        sample[number] = seen[np.arange(len(seen)) != np.flatnonzero(seen.view == 1)[0]]
    assert not faults(rig, sample)


def test_a_camera_that_films_another_place_is_mentioned_and_kept(faults):
    rig = Rig((*RIGS[3].cameras, replace(ring(1, middle=(0, 200)).cameras[0], name="yard")))
    yard = film(Rig(rig.cameras[3:]), [walk(70, start=(0, 199))])
    sample = {
        f.number: Sightings.join([SAMPLES[3][f.number], replace(f.sightings, view=np.array([3]))])
        for f in yard
    }
    [fault] = faults(rig, sample)
    assert (fault.cause, fault.cameras, fault.usable) == ("apart", ("yard",), True)


def test_a_large_rig_is_checked_by_few_pairs_and_its_moved_camera_is_still_named(networks):
    rig = ring(16)
    sample = by_number(film(rig, PEOPLE, STANDARD_FAULTS)[::10])
    sound = diagnose(rig, sample, networks.depth)
    assert not sound.faults and len(sound.residuals) == 16
    assert max(len(sound.consistency.scores(view)) for view in range(16)) <= 10
    knocked = with_camera(rig, 5, lambda camera: turned(camera, (3, 0, 0)))
    assert named(diagnose(knocked, sample, networks.depth).faults) == [("moved", "cam5")]


def test_a_crowd_is_checked_by_a_sample_of_its_people_and_its_moved_camera_is_still_named(networks):
    rng, rig, frames = np.random.default_rng(0), ring(4, 14.0), 16
    crowd = [
        walk(40, 1.5 * (np.array(place) - 3), rng.uniform(-3, 3), rng.uniform(0.4, 1))[at:][:frames]
        for place, at in zip(np.ndindex(7, 7), rng.integers(24, size=49), strict=True)
    ]
    sample = by_number(film(rig, crowd, STANDARD_FAULTS))
    health = diagnose(rig, sample, networks.depth)
    assert not health.faults
    assert min(len(view.frame) for view in health.consistency.lifted.values()) > 32 * frames
    for matches in health.consistency.matches.values():
        assert MOST_PROBES / 2 < len(matches) / frames <= MOST_PROBES
    assert min(health.consistency.scores(0).values()) > 0.4
    moved = with_camera(rig, 1, lambda camera: turned(camera, (3, 0, 0)))
    assert named(diagnose(moved, sample, networks.depth).faults) == [("moved", "cam1")]
