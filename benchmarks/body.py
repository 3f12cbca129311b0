"""Prints the body fit's tables in docs/accuracy.md, and its time.

python benchmarks/body.py DATA [--only markers,phones,gait,synthetic,time] [--split val]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from accuracy import heading, row
from kinematics.scores import LIMBS, SIDES, Kinematics, aligned, knee_flexion, matrices, score
from kinematics.takes import MarkerWalk, simulated

import kinevox
from kinevox.core.skeleton import JOINTS, SEGMENT_NAMES, SEGMENTS, root
from kinevox.training.motions import MotionBank

MARKED = ["pelvis", "thorax", *(f"{s}_{p}" for p in ("thigh", "shank", "foot") for s in SIDES)]
# Each joint's coordinate in OpenSim, and the sign of that flexion in `Kinematics.angles`.
FLEXIONS = {"hip": ("hip_flexion", -1), "knee": ("knee_angle", 1), "ankle": ("ankle_angle", -1)}
CUT_DEGREES = 20
TAKES = 12


def covered(found, true, sigma):
    """The percentage of joints within two sigma of the truth, from the mid-hip."""
    frames = np.intersect1d(found.frame, true.frame)
    gaps = aligned(found.at(frames), true.at(frames)).joints - true.at(frames).joints
    errors = np.linalg.norm(gaps - root(gaps)[:, None], axis=-1)
    return 100 * (errors < 2 * sigma[np.searchsorted(found.frame, frames)])[:, LIMBS].mean()


def scored(result, true, fps):
    found, own = Kinematics.of(result), result.track == np.bincount(result.track).argmax()
    return score(found, true, fps) | {
        "Within 2 sigma, %": covered(found, true, result.sigma_m[own])
    }


def table(first, rows):
    heading(first, *next(iter(rows.values())))
    for name, figures in rows.items():
        print(row(name, *map(float, figures.values())), flush=True)


def mean(rows):
    return {key: np.mean([figures[key] for figures in rows]) for key in rows[0]}


def against_markers(folder, **options):
    truth = np.load(folder / "truth.npz")
    frames = np.flatnonzero(np.isfinite(truth["joints"]).all((1, 2)))
    joints, rotations = np.zeros((len(frames), JOINTS, 3)), np.zeros((len(frames), SEGMENTS, 3, 3))
    joints[:, LIMBS] = truth["joints"][frames]
    marked = [SEGMENT_NAMES.index(name) for name in MARKED]
    rotations[:, marked] = matrices(truth["rotations"][frames])
    result = kinevox.run(folder / "video.mp4", **options)
    return scored(result, Kinematics(frames, joints, rotations), float(truth["fps"]))


def markers(data, _):
    takes = [data / "markers" / name for name in ("squat", "walk")]
    rows = {take.name: against_markers(take) for take in takes}
    rows["Mean"] = mean(list(rows.values()))
    rows["`--detector limb-depth`"] = mean(
        [against_markers(t, detector="limb-depth") for t in takes]
    )
    table("One phone", rows)


def phones(data, _):
    """OpenCap's clock starts a few frames later, so the best lag is taken."""
    folder = data / "phones" / "walk"
    lines = (folder / "OpenSimData/Kinematics/walk.mot").read_text().split("endheader\n")[1]
    peer = np.genfromtxt(lines.splitlines(), names=True)
    result = kinevox.run(folder)
    found = Kinematics.of(result)

    def gaps(lag):
        return {
            f"{side} {joint}": sign
            * np.interp(
                peer["time"] + lag,
                found.frame / result.metadata.fps,
                found.angles(f"{side}_{joint}")[:, 0],
            )
            - peer[f"{name}_{side[0]}"]
            for joint, (name, sign) in FLEXIONS.items()
            for side in SIDES
        }

    best = min(map(gaps, np.arange(-30, 31) / 120), key=lambda g: np.std([*g.values()], 1).sum())
    table("Against OpenCap", {"Two phones": {name: np.abs(g).mean() for name, g in best.items()}})
    standing = Kinematics.of(kinevox.run(data / "clips" / "dumbbell.mp4"))
    print(
        f"\nStanding straight, the knees read {knee_flexion(standing.joints).mean():.1f} degrees."
    )


def gait(data, _):
    rows = {}
    for path in sorted((data / "gait").glob("*.c3d")):
        walk, rows[path.stem] = MarkerWalk.read(path), {}
        for views in (3, 1):
            asymmetries = []
            for cut in (CUT_DEGREES, 0):
                found = Kinematics.of(walk.stiffened(cut).filmed(views).run())
                knees = np.hstack([found.angles(f"{side}_knee") for side in SIDES])
                asymmetries.append(np.diff(np.ptp(knees, axis=0)).item())
            rows[path.stem][f"Knee, {views}"] = np.abs(knees - walk.knees[found.frame]).mean()
            rows[path.stem][f"Asymmetry, {views}"] = asymmetries[0] - asymmetries[1]
    table("Walk", rows)


def synthetic(data, split):
    bank, rows = MotionBank.load(data / "motions", split), {}
    for views in (1, 2, 4):
        takes = [simulated(bank, seed, views, blazepose=True) for seed in range(TAKES)]
        results = [(take.run(), true, take.fps) for take, true in takes]
        found = [scored(*each) for each in results if len(each[0])]
        rows[f"{views}, with {len(found)} of {TAKES} found"] = mean(found)
    table("Cameras", rows)


def timing(data, split):
    bank = MotionBank.load(data / "motions", split)
    heading("Cameras", "Recording, CPU ms a frame", "Live")
    for views in (1, 4):
        take, _ = simulated(bank, 1, views, blazepose=True, count=1800, fps=60)
        take.run()
        offline, live = take.pipeline(), take.pipeline()
        started = time.process_time()
        moments = [offline.observe(frame) for frame in take.frames]
        observed = time.process_time()
        offline.result(moments, take.fps)
        fitted = time.process_time()
        for frame in take.frames:
            live.step(frame)
        seconds = fitted - observed, time.process_time() - fitted - (observed - started)
        print(row(views, *(1000 * each / len(moments) for each in seconds)), flush=True)


if __name__ == "__main__":
    parts = {
        "markers": markers,
        "phones": phones,
        "gait": gait,
        "synthetic": synthetic,
        "time": timing,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", type=Path, help="a folder with markers, phones, clips, gait, motions"
    )
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--split", default="test", help="of the motion bank: val is for tuning")
    arguments = parser.parse_args()
    for name in arguments.only.split(","):
        parts[name](arguments.data, arguments.split)
