"""The one skeleton used inside kinevox: COCO-17, then three points on each foot."""

import numpy as np

from kinevox.core.arrays import Floats

JOINT_NAMES = (
    "nose",
    "left_eye",
    "right_eye",
    "left_ear",
    "right_ear",
    "left_shoulder",
    "right_shoulder",
    "left_elbow",
    "right_elbow",
    "left_wrist",
    "right_wrist",
    "left_hip",
    "right_hip",
    "left_knee",
    "right_knee",
    "left_ankle",
    "right_ankle",
    "left_big_toe",
    "left_small_toe",
    "left_heel",
    "right_big_toe",
    "right_small_toe",
    "right_heel",
)
JOINTS = len(JOINT_NAMES)
# The rigid parts of the body that carries them, parents first.
_LIMB_SEGMENTS = ("clavicle", "upper_arm", "forearm", "hand", "thigh", "shank", "foot", "toes")
SEGMENT_NAMES = (
    *("pelvis", "lumbar", "thorax", "neck", "head"),
    *(f"{side}_{name}" for side in ("left", "right") for name in _LIMB_SEGMENTS),
)
SEGMENTS = len(SEGMENT_NAMES)

# Plain integers and arrays, so that Numba kernels can use them as constants.
_index = JOINT_NAMES.index
NOSE = _index("nose")
LEFT_EYE, RIGHT_EYE = _index("left_eye"), _index("right_eye")
LEFT_EAR, RIGHT_EAR = _index("left_ear"), _index("right_ear")
LEFT_SHOULDER, RIGHT_SHOULDER = _index("left_shoulder"), _index("right_shoulder")
LEFT_ELBOW, RIGHT_ELBOW = _index("left_elbow"), _index("right_elbow")
LEFT_WRIST, RIGHT_WRIST = _index("left_wrist"), _index("right_wrist")
LEFT_HIP, RIGHT_HIP = _index("left_hip"), _index("right_hip")
LEFT_KNEE, RIGHT_KNEE = _index("left_knee"), _index("right_knee")
LEFT_ANKLE, RIGHT_ANKLE = _index("left_ankle"), _index("right_ankle")
LEFT_BIG_TOE, RIGHT_BIG_TOE = _index("left_big_toe"), _index("right_big_toe")
LEFT_SMALL_TOE, RIGHT_SMALL_TOE = _index("left_small_toe"), _index("right_small_toe")
LEFT_HEEL, RIGHT_HEEL = _index("left_heel"), _index("right_heel")

# Pairs: left, then right.
EYES = np.array([LEFT_EYE, RIGHT_EYE])
EARS = np.array([LEFT_EAR, RIGHT_EAR])
SHOULDERS = np.array([LEFT_SHOULDER, RIGHT_SHOULDER])
ELBOWS = np.array([LEFT_ELBOW, RIGHT_ELBOW])
WRISTS = np.array([LEFT_WRIST, RIGHT_WRIST])
HIPS = np.array([LEFT_HIP, RIGHT_HIP])
KNEES = np.array([LEFT_KNEE, RIGHT_KNEE])
ANKLES = np.array([LEFT_ANKLE, RIGHT_ANKLE])
BIG_TOES = np.array([LEFT_BIG_TOE, RIGHT_BIG_TOE])
SMALL_TOES = np.array([LEFT_SMALL_TOE, RIGHT_SMALL_TOE])
HEELS = np.array([LEFT_HEEL, RIGHT_HEEL])

FACE = np.array([NOSE, *EYES, *EARS])
ARMS = np.array([*SHOULDERS, *ELBOWS, *WRISTS])
TORSO = np.array([*SHOULDERS, *HIPS])
LEFT_FOOT = np.array([LEFT_BIG_TOE, LEFT_SMALL_TOE, LEFT_HEEL])
RIGHT_FOOT = np.array([RIGHT_BIG_TOE, RIGHT_SMALL_TOE, RIGHT_HEEL])
FEET = np.array([*LEFT_FOOT, *RIGHT_FOOT])
LEGS = np.array([*HIPS, *KNEES, *ANKLES, *FEET])
# The joints that every detector has, less the eyes and ears, which add nothing at a distance.
BODY = np.array([NOSE, *ARMS, *HIPS, *KNEES, *ANKLES])
# COCO's joints come first, in COCO's order.
COCO_JOINTS = JOINTS - len(FEET)
# Halpe's joint for each of ours. Its 17 to 19 are the head's top, the neck and the mid-hip.
HALPE = (*range(COCO_JOINTS), 20, 22, 24, 21, 23, 25)

# The index of each joint after a left-right flip.
MIRROR = np.array(
    [
        _index(name.replace("left", "right") if "left" in name else name.replace("right", "left"))
        for name in JOINT_NAMES
    ]
)

TORSO_BONES = np.array([SHOULDERS, (LEFT_SHOULDER, LEFT_HIP), (RIGHT_SHOULDER, RIGHT_HIP), HIPS])
LIMB_BONES = np.array(
    [
        *[(LEFT_SHOULDER, LEFT_ELBOW), (LEFT_ELBOW, LEFT_WRIST)],
        *[(RIGHT_SHOULDER, RIGHT_ELBOW), (RIGHT_ELBOW, RIGHT_WRIST)],
        *[(LEFT_HIP, LEFT_KNEE), (LEFT_KNEE, LEFT_ANKLE)],
        *[(RIGHT_HIP, RIGHT_KNEE), (RIGHT_KNEE, RIGHT_ANKLE)],
    ]
)
# Pairs of joints at a nearly constant distance.
BONES = np.array(
    [
        *[(NOSE, LEFT_EYE), (NOSE, RIGHT_EYE), (LEFT_EYE, LEFT_EAR), (RIGHT_EYE, RIGHT_EAR), EARS],
        *TORSO_BONES,
        *LIMB_BONES,
        *[(LEFT_ANKLE, LEFT_BIG_TOE), (LEFT_BIG_TOE, LEFT_SMALL_TOE)],
        *[(LEFT_ANKLE, LEFT_HEEL), (LEFT_BIG_TOE, LEFT_HEEL)],
        *[(RIGHT_ANKLE, RIGHT_BIG_TOE), (RIGHT_BIG_TOE, RIGHT_SMALL_TOE)],
        *[(RIGHT_ANKLE, RIGHT_HEEL), (RIGHT_BIG_TOE, RIGHT_HEEL)],
    ]
)

# Shoulder to hip to knee to ankle, on each side, and that chain's length on an average adult.
_SIZE_CHAINS = np.column_stack([SHOULDERS, HIPS, KNEES, ANKLES])
ADULT_CHAIN_M = 1.35


def root(joints: Floats) -> Floats:
    """The mid-hip: (..., 23, D) to (..., D)."""
    return (joints[..., LEFT_HIP, :] + joints[..., RIGHT_HIP, :]) / 2


def bone_lengths(joints: Floats) -> Floats:
    """(..., 23, 3) to (..., len(BONES))."""
    return np.linalg.norm(joints[..., BONES[:, 0], :] - joints[..., BONES[:, 1], :], axis=-1)


def body_size(joints: Floats) -> Floats:
    """Size against an average adult, whatever the pose: (..., 23, 3) metres to (...)."""
    links = joints[..., _SIZE_CHAINS[:, 1:], :] - joints[..., _SIZE_CHAINS[:, :-1], :]
    return np.linalg.norm(links, axis=-1).sum((-1, -2)) / (2 * ADULT_CHAIN_M)
