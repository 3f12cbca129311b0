"""Marker recordings with their gait events: the laboratories' labels, or a treadmill's forces."""

from dataclasses import dataclass

import ezc3d
import numpy as np
from scipy.spatial.transform import Rotation

from kinematics.takes import STANDING, MarkerWalk
from kinevox.core.skeleton import JOINT_NAMES

LOADED_N = 50  # above the noise of a treadmill's plates


@dataclass(frozen=True)
class LabelledGait:
    walk: MarkerWalk
    events: dict  # (side, kind) to seconds from the walk's first frame

    @classmethod
    def of_c3d(cls, path):
        file, walk = ezc3d.c3d(str(path)), MarkerWalk.read(path)
        header, listed = file["header"]["points"], file["parameters"]["EVENT"]
        times = np.reshape(listed["TIMES"]["value"], (2, -1), order="F")[1]
        times = times - header["first_frame"] / header["frame_rate"] - walk.start_s
        sides, labels = (np.array(listed[key]["value"]) for key in ("CONTEXTS", "LABELS"))
        filmed = (times >= 0) & (times <= (len(walk.joints) - 1) / walk.fps)
        events = {
            (side.lower(), kind): np.sort(times[filmed & (sides == side) & (labels == label)])
            for side in ("Left", "Right")
            for kind, label in (("strike", "Foot Strike"), ("toe_off", "Foot Off"))
        }
        return cls(walk, events)

    @classmethod
    def of_opensim_run(cls, folder):
        pelvis = ["LASI", "RASI", "LPSI", "RPSI"]
        parts = {
            "hip": (["{}HJC"], pelvis),
            "knee": (["{}LFC", "{}MFC"], ["{}TB1", "{}TB2", "{}TB3"]),
            "ankle": (["{}LMAL", "{}MMAL"], ["{}TB1", "{}TB2", "{}TB3"]),
            "heel": "{}CAL",
            "big_toe": "{}TOE",
            "small_toe": "{}MT5",
        }
        forces = np.genfromtxt(folder / "grf_run.mot", skip_header=5, names=True)
        vertical = [forces[f"{side}_ground_force_vy"] for side in "LR"]
        static, moving = (_trc(folder / f"{name}_run.trc") for name in ("static", "motion_capture"))
        return cls._of_markers(static[1], *moving, parts, forces["time"], vertical, 2)

    @classmethod
    def of_opensim_walk(cls, folder):
        """Its hips lie by Bell's shares of the distance between the iliac spines."""
        shank = ["{}.Shank.Upper", "{}.Shank.Front", "{}.Shank.Rear"]
        parts = {
            "hip": (["{}.Hip"], ["L.ASIS", "R.ASIS", "V.Sacral"]),
            "knee": (["{}.Knee.Lat", "{}.Knee.Med"], shank),
            "ankle": (["{}.Ankle.Lat", "{}.Ankle.Med"], shank),
            "heel": "{}.Heel",
            "big_toe": "{}.Toe.Tip",
            "small_toe": "{}.Toe.Lat",
        }
        static = _trc(folder / "subject01_static.trc")[1]
        left, right = static["L.ASIS"], static["R.ASIS"]
        width = np.linalg.norm(left - right, axis=1, keepdims=True)
        for side, sign in (("L", 1), ("R", -1)):
            static[f"{side}.Hip"] = (left + right) / 2 + width * [-0.19, 0.36 * sign, -0.3]
        forces = np.loadtxt(folder / "subject01_walk1_grf.mot", skiprows=7).T
        moving = _trc(folder / "subject01_walk1.trc")
        return cls._of_markers(static, *moving, parts, forces[0], forces[[8, 2]], 1)

    @classmethod
    def _of_markers(cls, static, time, markers, parts, force_time, vertical, step):
        """A part is a marker, or the mean of static ones that a cluster carries.

        A stiff upper body stands in.
        """
        static = {name: np.nanmean(points, 0) for name, points in static.items()}

        def placed(part, side):
            if isinstance(part, str):
                return markers[part.format(side)]
            own, cluster = ([name.format(side) for name in names] for names in part)
            point, rest = np.mean([static[n] for n in own], 0), [static[n] for n in cluster]
            middle = np.mean(rest, 0)
            return [
                Rotation.align_vectors(now - now.mean(0), rest - middle)[0].apply(point - middle)
                + now.mean(0)
                for now in np.stack([markers[name] for name in cluster], 1)
            ]

        legs, events = {}, {}
        for side, force in zip(("left", "right"), vertical, strict=True):
            legs |= {f"{side}_{name}": placed(own, side[0].upper()) for name, own in parts.items()}
            change = np.diff(1 * (force > LOADED_N))
            for kind, sign in (("strike", 1), ("toe_off", -1)):
                events[side, kind] = force_time[1:][change == sign] - time[0]
        joints = (np.add(legs["left_hip"], legs["right_hip"]) / 2)[:, None] + STANDING
        for name, points in legs.items():
            joints[:, JOINT_NAMES.index(name)] = points
        fps = round((len(time) - 1) / np.ptp(time)) / step
        return cls(MarkerWalk(joints[::step], None, np.array([1.0, 0, 0]), fps), events)


def _trc(path):
    """Times, and markers in metres with Z up."""
    lines = path.read_text().splitlines()
    names, table = lines[3].split()[2:], np.genfromtxt(lines[5:], delimiter="\t")
    points = table[:, 2 : 2 + 3 * len(names)].reshape(len(table), -1, 3) / 1000
    return table[:, 1], dict(
        zip(names, (points[..., [0, 2, 1]] * [1, -1, 1]).swapaxes(0, 1), strict=True)
    )
