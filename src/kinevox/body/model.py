"""The kinematic model: 21 segments, their degrees of freedom, and the points that they carry.

In neutral standing, with the arms hanging and the feet parallel, every segment's axes are X
forward, Y left and Z up. A joint rotates by a swing about X and Y, and then by a twist about the
segment's own Z. Lengths are metres, for an adult of 1.72 m. The tables give the left side.
"""

from dataclasses import dataclass
from math import radians

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import JOINT_NAMES, JOINTS, SEGMENT_NAMES, SEGMENTS

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class _Segment:
    parent: str | None
    centre: Vector  # of its joint, on the parent's axes and from the parent's joint
    scale: str  # the proportion that this vector grows with
    # Each coordinate's signed axis, and its limits in degrees.
    coordinates: dict[str, tuple[str, float, float]]
    # Degrees of swing at which the coordinates are zero. Half a turn from there is singular.
    mid_range: tuple[float, float] = (0, 0)


def _spine(flexion: float, extension: float, bend: float, twist: float) -> dict:
    return {
        "flexion": ("+Y", -extension, flexion),
        "bending": ("+X", -bend, bend),
        "rotation": ("+Z", -twist, twist),
    }


_TRUNK = {
    "pelvis": _Segment(None, (0, 0, 0), "trunk", {}),
    "lumbar": _Segment("pelvis", (-0.055, 0, 0.075), "trunk", _spine(65, 45, 35, 30)),
    "thorax": _Segment("lumbar", (0.005, 0, 0.17), "trunk", _spine(50, 40, 35, 50)),
    "neck": _Segment("thorax", (0.025, 0, 0.313), "trunk", _spine(55, 55, 40, 50)),
    "head": _Segment("neck", (0.031, 0, 0.1), "neck", _spine(40, 50, 30, 55)),
}
_LIMBS = {
    "clavicle": _Segment(
        "thorax",
        (0.045, 0.023, 0.24),
        "trunk",
        {"elevation": ("+X", -15, 45), "protraction": ("-Z", -30, 30)},
    ),
    "upper_arm": _Segment(
        "clavicle",
        (-0.012, 0.146, -0.002),
        "shoulder_width",
        {
            "flexion": ("-Y", -110, 150),
            "abduction": ("+X", -130, 130),
            "rotation": ("+Z", -130, 130),
        },
        mid_range=(50, -25),
    ),
    "forearm": _Segment(
        "upper_arm",
        (0, 0, -0.29),
        "upper_arm",
        {"flexion": ("-Y", -8, 155), "pronation": ("-Z", -100, 100)},
    ),
    "hand": _Segment(
        "forearm",
        (0, 0, -0.25),
        "forearm",
        {"flexion": ("-X", -80, 80), "deviation": ("-Y", -40, 30)},
    ),
    "thigh": _Segment(
        "pelvis",
        (0, 0.085, 0),
        "hip_width",
        {"flexion": ("-Y", -50, 145), "abduction": ("+X", -40, 85), "rotation": ("+Z", -55, 75)},
    ),
    "shank": _Segment("thigh", (0, 0, -0.409), "thigh", {"flexion": ("+Y", -8, 160)}),
    "foot": _Segment(
        "shank",
        (0, 0, -0.425),
        "shank",
        {
            "dorsiflexion": ("-Y", -70, 50),
            "inversion": ("-X", -30, 40),
            "abduction": ("+Z", -35, 45),
        },
    ),
    "toes": _Segment("foot", (0.135, 0, -0.05), "foot_length", {"extension": ("-Y", -20, 80)}),
}
# Keypoints that are a joint's centre, by the segment that begins there.
_JOINT_CENTRES = {
    "shoulder": "upper_arm",
    "elbow": "forearm",
    "wrist": "hand",
    "hip": "thigh",
    "knee": "shank",
    "ankle": "foot",
}
# The other points: their segment, their place on it, and the proportion of each of its axes.
_FACE, _SOLE = ("face_depth", "head_width", "face_height"), ("foot_length",) * 2 + ("foot_height",)
_LANDMARKS: dict[str, tuple[str, Vector, tuple[str, ...]]] = {
    "nose": ("head", (0.115, 0, 0.012), _FACE),
    "eye": ("head", (0.093, 0.031, 0.044), _FACE),
    "ear": ("head", (0.008, 0.076, 0.024), _FACE),
    "big_toe": ("toes", (0.05, -0.02, -0.006), _SOLE),
    "small_toe": ("toes", (0.015, 0.042, -0.008), _SOLE),
    "heel": ("foot", (-0.05, 0, -0.045), ("heel",) * 3),
    "heel_contact": ("foot", (-0.03, 0, -0.075), _SOLE),
    "toe_contact": ("foot", (0.135, 0, -0.075), _SOLE),
}
# How much each proportion differs between people of one size. A face's and a foot's also hold the
# differences between detectors.
PROPORTION_SIGMAS = {
    "trunk": 0.04,
    "neck": 0.3,
    "face_depth": 0.15,
    "face_height": 0.3,
    "head_width": 0.1,
    "shoulder_width": 0.07,
    "upper_arm": 0.04,
    "forearm": 0.05,
    "hip_width": 0.08,
    "thigh": 0.03,
    "shank": 0.03,
    "foot_length": 0.06,
    "foot_height": 0.05,
    "heel": 0.2,
}

_SIDES = ("left", "right")
_REFLECTION = np.array([1.0, -1, 1])
CONTACT_NAMES = tuple(f"{side}_{part}_contact" for side in _SIDES for part in ("heel", "toe"))
# The model's points are the keypoints, and then where the soles touch the ground.
POINT_NAMES = (*JOINT_NAMES, *CONTACT_NAMES)
POINTS, CONTACTS = len(POINT_NAMES), slice(JOINTS, len(POINT_NAMES))


def _split(name: str) -> tuple[str, str]:
    """A name's side, which may be empty, and the rest."""
    side, _, rest = name.partition("_")
    return (side, rest) if side in _SIDES else ("", name)


def _segment_index(name: str | None, side: str) -> int:
    if name is None:
        return 0
    return SEGMENT_NAMES.index(name if name in _TRUNK else f"{side}_{name}")


def _opposite(names: tuple[str, ...]) -> np.ndarray:
    other = {"left": "right_", "right": "left_", "": ""}
    return np.array([names.index(other[side] + rest) for side, rest in map(_split, names)])


def _vector(name: str) -> tuple[int, Floats, tuple[str, ...]]:
    """Of a segment's joint or of a point: its carrier, its place, and its axes' proportions."""
    side, part = _split(name)
    if part in _LANDMARKS:
        carrier, place, scales = _LANDMARKS[part]
    else:
        segment = (_TRUNK | _LIMBS)[_JOINT_CENTRES.get(part, part)]
        carrier, place, scales = segment.parent or part, segment.centre, (segment.scale,) * 3
    return _segment_index(carrier, side), place * _REFLECTION ** (side == "right"), scales


def _coordinates() -> list[tuple[str, int, int, float, float, float]]:
    """Each one's name, segment, axis, sign, and limits in radians."""
    found: list[tuple[str, int, int, float, float, float]] = []
    for index, name in enumerate(SEGMENT_NAMES):
        side, part = _split(name)
        for motion, (axis, low, high) in (_TRUNK | _LIMBS)[part].coordinates.items():
            which = "XYZ".index(axis[1])
            sign = float(f"{axis[0]}1") * (-_REFLECTION[which] if side == "right" else 1)
            found.append((f"{name}_{motion}", index, which, sign, radians(low), radians(high)))
    return found


def _mid_range(name: str) -> Floats:
    side, part = _split(name)
    x, y = (_TRUNK | _LIMBS)[part].mid_range
    return Rotation.from_rotvec([-x if side == "right" else x, y, 0], degrees=True).as_matrix()


# The joints' centres and then the points: the segment that carries each, and its place there.
_carriers, _places, _scales = zip(*map(_vector, (*SEGMENT_NAMES, *POINT_NAMES)), strict=True)
CARRIERS, NEUTRAL = np.array(_carriers), np.array(_places)
PARENTS = CARRIERS[:SEGMENTS]  # the pelvis is its own
MID_RANGES = np.array([_mid_range(name) for name in SEGMENT_NAMES])
# (proportions, 21 + 27, 3): the numbers that each proportion scales.
SCALED_BY = np.array(_scales) == np.array(list(PROPORTION_SIGMAS))[:, None, None]
SCALED_BY[:, SEGMENT_NAMES.index("left_toes")] = SCALED_BY[:, -1]
SCALED_BY[:, SEGMENT_NAMES.index("right_toes")] = SCALED_BY[:, -1]

# The joints' coordinates, parents first. The pelvis's six come before them in a fit.
COORDINATE_NAMES, *_columns = zip(*_coordinates(), strict=True)
COORDINATE_SEGMENTS, COORDINATE_AXES, COORDINATE_SIGNS, LOWEST, HIGHEST = map(np.array, _columns)
COORDINATES = len(COORDINATE_NAMES)

# In a mirror image the sides are exchanged, and the spine bends and twists the other way.
OPPOSITE_SEGMENTS, OPPOSITE_CONTACTS, OPPOSITE_COORDINATES = map(
    _opposite, (SEGMENT_NAMES, CONTACT_NAMES, tuple(COORDINATE_NAMES))
)
MIRROR_SIGNS = np.where(
    (np.arange(COORDINATES) == OPPOSITE_COORDINATES) & (COORDINATE_AXES != 1), -1, 1
)


def _paths() -> Floats:
    paths = np.eye(len(CARRIERS))
    for index in range(1, len(CARRIERS)):
        paths[index] += paths[CARRIERS[index]]
    return paths


# (48, 48): the vectors that add up to each joint's centre and each point.
PATHS = _paths()


def segment_indices(*parts: str) -> list[int]:
    """Those of the trunk, and of each limb's part the left and then the right."""
    return [
        index
        for part in parts
        for index, name in enumerate(SEGMENT_NAMES)
        if _split(name)[1] == part
    ]


def coordinate_indices(motion: str) -> list[int]:
    """As `segment_indices`, of a name such as `shank_flexion`."""
    return [index for index, name in enumerate(COORDINATE_NAMES) if _split(name)[1] == motion]


def shape_basis(keypoint_offsets: Floats | None = None) -> Floats:
    """(proportions, 48, 3). A body's vectors are the sum of these times its proportions.

    `keypoint_offsets` (23, 3) move the keypoints on their segments to where a detector has them.
    """
    vectors = NEUTRAL.copy()
    if keypoint_offsets is not None:
        vectors[SEGMENTS : SEGMENTS + JOINTS] += keypoint_offsets
    return SCALED_BY * vectors
