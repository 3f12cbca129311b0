"""A rig's unit, up direction and floor, once they are settled, and the line that states them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import angle_between
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig
from kinevox.tracking.floor import upright_zero

# The stature of someone of size 1.
ADULT_HEIGHT_M = 1.72
# Metres in each unit that a file may leave unstated.
USUAL_UNITS = {1.0: "metres", 0.01: "centimetres", 0.001: "millimetres"}
# What is left to put right when a file is in one of those and its format says another.
UNIT_SLIPS = (1.0, 10.0, 100.0, 1000.0, 0.1, 0.01, 0.001)
_AXES = {
    f"{sign}{name}": float(f"{sign}1") * axis
    for name, axis in zip("XYZ", np.eye(3), strict=True)
    for sign in "+-"
}
# An origin further from the people than this is a map's, and the upright world gets its own.
_FAR_M = 100.0


@dataclass(frozen=True, eq=False)
class World:
    """A calibration's world, as estimated from the people."""

    rig: Rig  # in metres, with nothing unknown. Its `to_upright` puts the floor at zero
    conclusion: str
    as_stated: bool  # the calibration stated its unit and its up, and both were right
    scale: float = 1.0  # metres in one of the calibration's units
    caveat: str = ""  # a warning that it may be wrong


def estimated_world(
    rig: Rig, scale: float, up: Floats, foot: Floats, height: float | None = None
) -> World:
    """`scale` is metres in one of the rig's units, and `foot` (3,) metres a point on the floor."""
    stated_up = rig.to_upright[2, :3]
    same_up = bool(np.allclose(up, stated_up))
    to_upright = np.eye(4)
    rotation = (
        rig.to_upright[:3, :3] if same_up else Rotation.align_vectors([0, 0, 1], up)[0].as_matrix()
    )
    *across, floor = rotation @ foot
    # On tilted axes the zero is no floor. A lone camera takes its scale from the floor's height.
    level = same_up or np.allclose(up, _AXES[_nearest_axis(up)])
    zero = upright_zero(floor) if level and len(rig) > 1 else floor
    to_upright[:3, :3], to_upright[2, 3] = rotation, 0 - zero
    words = [
        _unit_words(rig, scale, height),
        _up_words(up) + ("" if same_up or "up" in rig.unknown else " (not as its format has it)"),
        _floor_words(zero, floor),
    ]
    if np.hypot(*across) > _FAR_M:
        to_upright[:2, 3] = -np.round(across)
        words.append(f"the origin {np.hypot(*across):,.0f} m away")
    cameras = tuple(replace(c, translation=scale * c.translation) for c in rig.cameras)
    return World(
        Rig(cameras, to_upright),
        f"The calibration's world: {', '.join(words)}.",
        same_up and scale == 1 and not rig.unknown,
        scale,
    )


def expected_size(height: float | None) -> float:
    """The people's size against an average adult, from their height in metres if that is known."""
    return (height or ADULT_HEIGHT_M) / ADULT_HEIGHT_M


def people_words(height: float | None) -> str:
    return f"up to {height:g} m tall" if height else "average adults (--height says otherwise)"


def degrees_between(first: Floats, second: Floats) -> float:
    """Of vectors (3,)."""
    return float(np.degrees(angle_between(first, second)))


def snapped(rig: Rig, up: Floats, degrees: float) -> Floats:
    """The coordinate axis within that angle of `up` (3,), or else `up`."""
    if any(np.allclose(camera.rotation, np.eye(3), atol=1e-3) for camera in rig.cameras):
        return up  # the axes are a camera's, and near to level only by chance
    axis = _AXES[_nearest_axis(up)]
    return axis if degrees_between(axis, up) < degrees else up


def _nearest_axis(up: Floats) -> str:
    return max(_AXES, key=lambda name: _AXES[name] @ up)


def _up_words(up: Floats) -> str:
    name = _nearest_axis(up)
    tilt = round(degrees_between(_AXES[name], up))
    return f"up {tilt} degrees from {name}" if tilt else f"{name} up"


def _floor_words(zero: float, floor: float) -> str:
    used, estimated = (f"{metres:z.2f} m" for metres in (zero, floor))
    kept = "" if used == estimated else f" as calibrated (the feet suggest {estimated})"
    return f"the floor at {used}{kept}"


def _unit_words(rig: Rig, scale: float, height: float | None) -> str:
    stated = not rig.unknown & {"unit", "scale"}
    if stated and scale == 1:
        return "lengths as stated"
    if not stated and scale in USUAL_UNITS:
        return USUAL_UNITS[scale]
    words = f"a unit {scale:.4g} times its format's" if stated else f"a unit of {scale:.4g} m"
    return words if scale in UNIT_SLIPS else f"{words} if the people are {people_words(height)}"
