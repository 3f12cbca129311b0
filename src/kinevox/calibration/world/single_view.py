"""The world of a lone camera, which has only the people's look to go by."""

from dataclasses import replace

import numpy as np

from kinevox.calibration.sampling import Sample, head_counts, in_one_view
from kinevox.calibration.world import (
    UNIT_SLIPS,
    USUAL_UNITS,
    World,
    degrees_between,
    estimated_world,
    expected_size,
    people_words,
    snapped,
)
from kinevox.calibration.world.levelling import (
    estimate_tilt,
    field_of_view_degrees,
    height_above_floor,
    levelled,
    pitch_and_roll,
)
from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.geometry.lifting import DepthModel, lift_view
from kinevox.tracking.floor import BELIEVABLE_SIZES

MOST_SIGHTINGS = 96
# The pitch that people give is good to 10 degrees nine times in ten. An axis within the first of
# these is taken for up, and a stated up stands unless it is further off than the second.
_AXIS_DEGREES, _STATED_DEGREES = 14.0, 22.0
# A camera that was set up with care, by its pitch below the horizon and its roll.
_TIDY_PITCHES, _TIDY_ROLL = (-15, 75), 8
# The sizes that the calibration's floor may give people of a stated height, as shares of it.
_STATED_SIZES = (0.85, 1.2)
# Calibrations put their origin where the people are: nearer to them than this share of their range.
_ORIGIN_SHARE = 0.75
# A camera that is further from the origin than this is taken to be in a smaller unit.
_FURTHEST_CAMERA_M = 50.0


def single_view_world(
    rig: Rig, sample: Sample, model: DepthModel, height: float | None
) -> World | None:
    """By the camera that saw the most, or None if none saw anyone. `height` is the people's."""
    view = int(head_counts(sample)[1].sum(0).argmax())
    camera, sightings = rig.cameras[view], in_one_view(sample, view, MOST_SIGHTINGS)
    if not len(sightings):
        return None
    size, up = expected_size(height), rig.to_upright[2, :3]
    pitch, roll = pitch_and_roll(camera.rotation @ up)
    tidy = _TIDY_PITCHES[0] < pitch < _TIDY_PITCHES[1] and abs(roll) < _TIDY_ROLL
    uncalibrated = "lenses" in rig.unknown and len(rig) == 1
    upright = uncalibrated or (tidy and "up" not in rig.unknown)
    level = estimate_tilt(camera, sightings, model, upright=upright)
    if uncalibrated:
        world = uncalibrated_world(levelled(camera, level.up, size * level.height), height)
        return replace(world, caveat=_sideways_words(level.people_turned))
    sizes = _STATED_SIZES if height else BELIEVABLE_SIZES

    def floor_at_zero(up: Floats, above: float, scale: float = 1.0) -> bool:
        return bool(sizes[0] * above < scale * camera.centre @ up < sizes[1] * above)

    def above_floor(up: Floats) -> float:
        return size * height_above_floor(camera, camera.rotation @ up, sightings, model)

    seen_up = level.up @ camera.rotation
    # People who lie down mislead about up, but a tidy camera above a floor at zero is no accident.
    suspect = "up" in rig.unknown or degrees_between(up, seen_up) > _STATED_DEGREES
    if suspect and not (tidy and floor_at_zero(up, above_floor(up)) and "up" not in rig.unknown):
        up = snapped(rig, seen_up, _AXIS_DEGREES)
    above = above_floor(up)
    to_people = size * _to_people(camera, up, sightings, model)
    scales = [scale for scale in UNIT_SLIPS if floor_at_zero(up, above, scale)]
    scale = _scale(rig, camera.centre, scales, to_people)
    foot = scale * camera.centre + to_people
    foot -= up * (foot @ up if scale in scales else to_people @ up + above)
    return estimated_world(rig, scale, up, foot, height)


def uncalibrated_world(camera: Camera, height: float | None, *, measured: bool = False) -> World:
    """Of a `levelled` camera, whose focal length its motion may have `measured`."""
    pitch, roll = map(round, pitch_and_roll(camera.rotation[:, 2]))
    source = "measured from the camera's motion" if measured else "assumed"
    conclusion = (
        f"With no calibration, the field of view is {source} to be "
        f"{field_of_view_degrees(camera):.0f} degrees along the longer side. The camera looks "
        f"{abs(pitch)} degrees {'up' if pitch < 0 else 'down'}, is rolled by {abs(roll)}, and is "
        f"{camera.centre[2]:.1f} m above the floor if the people are {people_words(height)}."
    )
    return World(Rig((camera,)), conclusion, as_stated=False)


def _sideways_words(degrees: int) -> str:
    if not degrees:
        return ""
    looks, filmed = ("upside down",) * 2 if degrees == 180 else ("horizontal", "on its side")
    return (
        f"The people look {looks}, and are taken to be so. If the footage was filmed {filmed}, "
        f"give --rotate {degrees}."
    )


def _to_people(camera: Camera, up: Floats, sightings: Sightings, model: DepthModel) -> Floats:
    """(3,): from the camera to the people's median position, on the calibration's axes."""
    level = levelled(camera, camera.rotation @ up)
    rays = lift_view(sightings, level, model)
    median = np.median(rays.root_range[:, None] * rays.root_direction, axis=0)
    return camera.rotation.T @ level.rotation @ median


def _scale(rig: Rig, centre: Floats, with_floor_at_zero: list[float], to_people: Floats) -> float:
    """The people are in metres whatever this is. It only says where they are from the origin."""
    distance, reach = float(np.linalg.norm(centre)), float(np.linalg.norm(to_people))
    if "scale" in rig.unknown:
        return reach / distance if distance else 1.0
    if "unit" in rig.unknown:
        near = [unit for unit in USUAL_UNITS if unit * distance < _FURTHEST_CAMERA_M]
        return next(unit for unit in (*with_floor_at_zero, *near, 1.0) if unit in USUAL_UNITS)
    central = (
        scale
        for scale in with_floor_at_zero
        if np.linalg.norm(scale * centre + to_people) < _ORIGIN_SHARE * reach
    )
    return next(central, 1.0)
