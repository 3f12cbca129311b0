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
        """The legs' joints follow their marker clusters. A stiff upper body stands in."""
        static = {name: np.nanmean(p, 0) for name, p in _trc(folder / "static_run.trc")[1].items()}
        time, markers = _trc(folder / "motion_capture_run.trc")

        def carried(point, names):
            rest, moving = np.array([static[n] for n in names]), [markers[n] for n in names]
            middle = rest.mean(0)
            return [
                Rotation.align_vectors(now - now.mean(0), rest - middle)[0].apply(point - middle)
                + now.mean(0)
                for now in np.stack(moving, 1)
            ]

        legs, forces = {}, np.genfromtxt(folder / "grf_run.mot", skip_header=5, names=True)
        events = {}
        for side in ("left", "right"):
            s = side[0].upper()
            shank, pelvis = [f"{s}TB{n}" for n in "123"], ["LASI", "RASI", "LPSI", "RPSI"]
            legs |= {
                f"{side}_hip": carried(static[f"{s}HJC"], pelvis),
                f"{side}_knee": carried((static[f"{s}LFC"] + static[f"{s}MFC"]) / 2, shank),
                f"{side}_ankle": carried((static[f"{s}LMAL"] + static[f"{s}MMAL"]) / 2, shank),
                f"{side}_heel": markers[f"{s}CAL"],
                f"{side}_big_toe": markers[f"{s}TOE"],
                f"{side}_small_toe": markers[f"{s}MT5"],
            }
            change = np.diff(1 * (forces[f"{s}_ground_force_vy"] > LOADED_N))
            for kind, sign in (("strike", 1), ("toe_off", -1)):
                events[side, kind] = forces["time"][1:][change == sign] - time[0]
        joints = (np.add(legs["left_hip"], legs["right_hip"]) / 2)[:, None] + STANDING
        for name, points in legs.items():
            joints[:, JOINT_NAMES.index(name)] = points
        return cls(MarkerWalk(joints[::2], None, np.array([1.0, 0, 0]), 50), events)


def _trc(path):
    """Times, and markers in metres with Z up."""
    lines = path.read_text().splitlines()
    names, table = lines[3].split()[2:], np.genfromtxt(lines[5:], delimiter="\t")
    points = table[:, 2 : 2 + 3 * len(names)].reshape(len(table), -1, 3) / 1000
    return table[:, 1], dict(
        zip(names, (points[..., [0, 2, 1]] * [1, -1, 1]).swapaxes(0, 1), strict=True)
    )
