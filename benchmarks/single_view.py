"""Scores 3D poses from each single camera of `lab`, and prints them as Markdown.

    python benchmarks/single_view.py LAB [--folder runs/single-view] [--weights DIR]

The references are kept in the folder. The model card has the method.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import kinevox
from kinevox.core.skeleton import BODY, JOINTS, LEFT_HIP
from kinevox.detectors import blazepose
from kinevox.detectors.limb_crops import framing
from kinevox.detectors.limb_depth import Lifter
from kinevox.evaluation.monocular import score_poses
from kinevox.inference.downloads import fetch
from kinevox.inference.runtime import Network
from kinevox.inference.weights import LIMB_DEPTH, Weights

EVERY_NTH_FRAME = 5
# A person counts if the reference has this many of their 13 body joints from two cameras or more.
TRIANGULATED_JOINTS = 11
# A single view's person is the reference's if they overlap to this fraction of their height.
SAME_PERSON = 0.15
NOBODY = np.full((JOINTS, 3), np.nan)


def result_of(lab, cameras, path=None, **options):
    if path and path.exists():
        return kinevox.load(path)
    result = kinevox.run(kinevox.open_recording(lab, cameras=cameras), **options)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        kinevox.save(result, path)
    return result


def same_person(result, frame, camera, truth):
    """The result's pose that covers `truth` in the camera's image."""
    poses, wanted = result.joints[result.frame == frame], camera.project(truth[BODY])
    distance = np.linalg.norm(camera.project(poses[:, BODY]) - wanted, axis=-1).mean(-1)
    near = distance < SAME_PERSON * np.ptp(wanted[:, 1])
    return poses[distance.argmin()] if near.any() else NOBODY


def own_points(weights):
    """Each network's own 3D points, from a crop that it has framed itself around the person."""
    files = fetch(blazepose.ASSETS)
    model, metric = blazepose.BlazePose(*files), Network(files[1], ["Identity_4"])
    lifter = Lifter(Weights.open(weights).model(LIMB_DEPTH))

    def of_blazepose(image, keypoints):
        crop = model.crop_around(0, keypoints)
        [pose] = model.estimate([image], [crop])
        crop = pose.next_crop if pose and crop.agrees_with(pose.next_crop) else crop
        [points] = metric([crop.cut([image], blazepose.CROP) / np.float32(255)])
        return points.reshape(-1, 3)[blazepose.LANDMARKS]

    def of_lifter(image, keypoints):
        crop = framing(0, keypoints, lifter.size)
        again = framing(0, lifter.lift([image], [crop])[0].keypoints, lifter.size)
        return lifter.lift([image], [again if crop.agrees_with(again) else crop])[0].joints

    return {"BlazePose's own 3D points": of_blazepose, "The lifting module's own points": of_lifter}


def main(lab, folder, weights):
    names, networks = kinevox.open_recording(lab).rig.names, own_points(weights)
    everything = result_of(lab, names, folder / "all.npz")
    poses = defaultdict(list)
    for name in names:
        recording = kinevox.open_recording(lab, cameras=[name])
        [camera] = recording.rig.cameras
        others = result_of(lab, [n for n in names if n != name], folder / f"not-{name}.npz")
        runs = {
            "`kinevox run`": result_of(lab, [name], folder / f"{name}.npz"),
            "`kinevox run --detector limb-depth`": result_of(
                lab, [name], detector="limb-depth", weights=weights
            ),
        }
        for frame in recording.frames():
            triangulated = (others.views[:, BODY] >= 2).sum(1) >= TRIANGULATED_JOINTS
            for truth in others.joints[triangulated & (others.frame == frame.number)]:
                if frame.number % EVERY_NTH_FRAME or not camera.sees(truth[BODY]).all():
                    continue
                poses["others"].append(truth)
                poses["all"].append(same_person(everything, frame.number, camera, truth))
                keypoints = camera.project(np.where(np.isnan(truth), truth[[LEFT_HIP]], truth))
                for label, points in networks.items():
                    poses[label].append(points(frame.images[0], keypoints))
                for label, result in runs.items():
                    poses[label].append(same_person(result, frame.number, camera, truth))
    poses = {label: np.array(rows) for label, rows in poses.items()}
    others, everything = poses.pop("others"), poses.pop("all")
    baseline = next(iter(poses.values()))
    print(f"P-MPJPE in mm, on those of {len(others)} poses that each row found.\n")
    print("| From one view | Found | Against all four | Against the other three | Ratio |")
    print("| --- " * 5 + "|")
    for label, rows in poses.items():
        found = np.isfinite(rows[:, BODY]).all((1, 2))
        four, three, usual = (
            score_poses(given[found], truth[found], BODY).p_mpjpe_mm
            for given, truth in ((rows, everything), (rows, others), (baseline, others))
        )
        print(f"| {label} | {found.mean():.0%} | {four:.1f} | {three:.1f} | {three / usual:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lab", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/single-view"))
    parser.add_argument("--weights", type=Path, help="another limb depth model")
    main(**vars(parser.parse_args()))
