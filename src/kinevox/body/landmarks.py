"""Virtual anatomical markers: bony landmarks at an average adult's offsets from the joint centres.

Their names are customary abbreviations that no marker set of Pose2Sim has. No camera measures them.
"""

from dataclasses import dataclass

import numpy as np

from kinevox.body.model import Vector
from kinevox.body.segments import Segments, on_side
from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import JOINT_NAMES, SEGMENTS


@dataclass(frozen=True)
class Landmark:
    origin: str  # the segment from whose joint centre it is measured
    axes: str  # the segment that it turns with
    place: Vector | str  # in metres on the model's adult, or one of the model's own keypoints
    joints: tuple[str, ...] = ()  # without which it would be the motion prior's alone

    def offset(self, body: Segments) -> Floats:
        if isinstance(self.place, str):
            return body.vectors[SEGMENTS + JOINT_NAMES.index(self.place)]
        return body.size * np.array(self.place)

    def positions(self, body: Segments) -> Floats:
        """(T, 3)."""
        return body.centres[self.origin] + body.orientations[self.axes].apply(self.offset(body))

    def on(self, side: str) -> "Landmark":
        """From the left side's, under names without a side."""
        place = self.place
        return Landmark(
            on_side(self.origin, side),
            on_side(self.axes, side),
            on_side(place, side)
            if isinstance(place, str)
            else (place[0], SIDES[side] * place[1], place[2]),
            tuple(on_side(joint, side) for joint in self.joints),
        )


_LEG, _FOOT, _ARM = ("knee", "ankle"), ("heel", "big_toe"), ("elbow", "wrist")
_PAIRED = {
    "SmallToe": Landmark("toes", "toes", "small_toe", _FOOT),
    # The anterior and posterior superior iliac spines.
    "ASI": Landmark("thigh", "pelvis", (0.056, 0.035, 0.08)),
    "PSI": Landmark("thigh", "pelvis", (-0.11, -0.04, 0.1)),
    # The lateral and medial femoral epicondyles and malleoli, and two metatarsal heads.
    "LFC": Landmark("shank", "thigh", (0, 0.052, 0), _LEG),
    "MFC": Landmark("shank", "thigh", (0, -0.052, 0), _LEG),
    "LMAL": Landmark("foot", "shank", (0, 0.038, 0), _LEG),
    "MMAL": Landmark("foot", "shank", (0, -0.038, 0), _LEG),
    "FM1": Landmark("toes", "foot", (0.005, -0.042, 0), _FOOT),
    "FM5": Landmark("toes", "foot", (-0.02, 0.052, 0), _FOOT),
    # The acromion, the humeral epicondyles, the styloid processes and the middle finger's knuckle.
    "ACR": Landmark("upper_arm", "thorax", (0, 0, 0.045)),
    "LEL": Landmark("forearm", "upper_arm", (0, 0.037, 0), _ARM),
    "MEL": Landmark("forearm", "upper_arm", (0, -0.037, 0), _ARM),
    "RAD": Landmark("hand", "forearm", (0.029, 0, 0), _ARM),
    "ULN": Landmark("hand", "forearm", (-0.029, 0, 0), _ARM),
    "HM3": Landmark("hand", "hand", (0, 0.015, -0.085), _ARM),
}
LANDMARKS = {
    **{side[0].upper() + name: own.on(side) for name, own in _PAIRED.items() for side in SIDES},
    # Two spinous processes, the jugular notch and the xiphoid process.
    "CV7": Landmark("neck", "thorax", (-0.06, 0, 0.005)),
    "TV10": Landmark("thorax", "thorax", (-0.07, 0, 0.07)),
    "SJN": Landmark("neck", "thorax", (0.055, 0, -0.06)),
    "SXS": Landmark("thorax", "thorax", (0.14, 0, 0.09)),
}
