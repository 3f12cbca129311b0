"""Prints the tables of docs/accuracy.md on calibrating.

python benchmarks/calibration.py DATA [--only real|synthetic|board|speed]
"""

import argparse
import json
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from accuracy import heading, row
from from_tests import boards, rig_scores

import kinevox
from kinevox.calibration import solving
from kinevox.core.skeleton import COCO_JOINTS
from kinevox.evaluation.protocols import evaluate_actors
from kinevox.evaluation.skeletons import Skeletons, errors_by_frame
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.formats.names import last_number
from kinevox.formats.recording.default_cameras import UNKNOWN_TOGETHER, assumed_entry
from kinevox.training.faults import Faults
from kinevox.training.motions import FPS, MotionBank
from kinevox.training.rigs import random_rig, ring_rig

SIZES = {"shelf": (1032, 776), "campus": (360, 288)}
SHELF_SHIFTS = (0, 15, -15, 7, -11)  # frames
TAKES, TAKE_S, MAX_OFFSET_S = 3, 20, 8
SAME_PERSON_M = 0.5
RIG_COLUMNS = "Centres, mm", "Scale, %", "Worst focal length, %"


def cells(score):
    return round(score.centre_mm), 100 * score.scale_error, 100 * score.focal_error


def calibrated_run(folder, scratch, lenses=None, size=None):
    """As a user would: calibrate, save, and run with that file."""
    recording = kinevox.open_recording(folder, uncalibrated=True, image_size=size, lenses=lenses)
    found = solving.calibrate(recording)
    found.save(scratch / "found.toml")
    return found, kinevox.run(kinevox.open_recording(folder, calibration=scratch / "found.toml"))


def shifted_shelf(data, folder):
    """Shelf with each camera's files renumbered."""
    sources = kinevox.open_recording(data / "shelf").sources
    for (name, source), shift in zip(sources.items(), SHELF_SHIFTS, strict=True):
        (folder / name).mkdir(parents=True)
        for file in Path(source).iterdir():
            shutil.copy(file, folder / name / f"{last_number(file.stem) - shift}.json")
    return folder


def joint_error_mm(result, reference, alignment):
    """The mean over the reference's people, after a similarity fit of all their joints."""
    true, own = (
        Skeletons(each.frame, each.track, each.joints[:, :COCO_JOINTS].astype(float))
        for each in (reference, alignment.of_result(result))
    )
    pairs = [
        (true.joints[true_rows[index]], own.joints[own_rows[errors[index].argmin()]])
        for true_rows, own_rows, errors in errors_by_frame(true, own)
        for index in np.flatnonzero(errors.min(1, initial=np.inf) < SAME_PERSON_M)
    ]
    targets, points = (np.concatenate(side) for side in zip(*pairs, strict=True))
    errors = np.linalg.norm(
        rig_scores.Similarity.between(points, targets)(points) - targets, axis=1
    )
    return f"{1000 * errors.mean():.1f} ({len(pairs) / len(true):.0%})"


def real(data, scratch):
    heading("Recording", "Given", *RIG_COLUMNS, "Worst offset, frames", "Joints, mm", "PCP")
    shifted = shifted_shelf(data, scratch / "shifted")
    shutil.copytree(data / "lab" / "videos", scratch / "lab")
    for name, folder, shifts in (
        ("shelf", data / "shelf", 0),
        ("shelf", shifted, SHELF_SHIFTS),
        ("campus", data / "campus", 0),
        ("lab", scratch / "lab", 0),
    ):
        reference, cases = kinevox.run(data / name), {"nothing": {}}
        if name in SIZES:
            lenses = data / name / "calibration.json"
            cases = {"lenses": {"lenses": lenses}, "image size": {"size": SIZES[name]}}
        for given, known in cases.items():
            found, result = calibrated_run(folder, scratch, **known)
            score, pcp = rig_scores.score_rig(found.rig, reference.metadata.rig), ""
            if name in SIZES:
                actors = data / "truth" / f"{name}_actorsGT.mat"
                pcp = evaluate_actors(score.alignment.of_result(result), actors, name)["pcp"]
            offset_error = np.abs(result.metadata.fps * np.array(found.offsets) - shifts).max()
            joints = joint_error_mm(result, reference, score.alignment)
            label = name + ", shifted" * (folder == shifted)
            print(row(label, given, *cells(score), offset_error, joints, pcp), flush=True)


def write_take(folder, frames, starts, length):
    """Each camera's part of a take, as COCO results."""
    folder.mkdir()
    for view, start in enumerate(starts):
        people = [
            {
                "image_id": number,
                "keypoints": np.column_stack(person)[:COCO_JOINTS].ravel().tolist(),
            }
            for number, frame in enumerate(frames[start : start + length])
            for own in [frame.sightings[frame.sightings.view == view]]
            for person in zip(own.keypoints, own.confidence, strict=True)
        ]
        (folder / f"{view}.json").write_text(json.dumps(people))
    return folder


def synthetic(data, scratch):
    bank = MotionBank.load(data / "motions", "test")
    heading("Cameras", "Given", "Refused", *RIG_COLUMNS, "Up, degrees", "Worst offset, frames")
    length, max_offset = round(TAKE_S * FPS), round(MAX_OFFSET_S * FPS)
    for views in (2, 4):
        scores = {"lenses": [], "image size": []}
        for seed in range(TAKES):
            rng = np.random.default_rng([views, seed])
            rig, starts = random_rig(rng, views, 2.0), rng.integers(0, max_offset, views)
            take = make_take(
                bank, "room", rig, seed, frames=length + max_offset, faults=Faults.random(rng)
            )
            folder = write_take(scratch / f"{views}-{seed}", take.frames, starts, length)
            write_calibration(scratch / "lenses.toml", rig)
            known = kinevox.open_recording(folder, lenses=scratch / "lenses.toml")
            for given, recording in zip(scores, (known, with_sizes_only(known)), strict=True):
                with suppress(solving.NotCalibrated):
                    found = solving.calibrate(recording)
                    score = rig_scores.score_rig(found.rig, rig)
                    offset_error = np.abs(FPS * np.array(found.offsets) - starts + starts[0]).max()
                    scores[given].append([*np.abs(cells(score)), score.tilt_degrees, offset_error])
        for given, found in scores.items():
            *means, _ = np.mean(found, axis=0)
            print(
                row(views, given, TAKES - len(found), *means, np.max(found, axis=0)[-1]), flush=True
            )


def with_sizes_only(recording):
    """A random rig's images differ in size, which one --image-size cannot say."""
    cameras = tuple(assumed_entry(c.name, None, None, c.size).camera for c in recording.rig.cameras)
    return replace(recording, rig=kinevox.Rig(cameras, unknown=UNKNOWN_TOGETHER))


def board(data, scratch):
    heading("Board", *RIG_COLUMNS, "Up, degrees", "Worst offset, frames")
    rng, fps, frames = np.random.default_rng(0), 15, 240
    rig, starts = boards.board_rig(rng, 4, (1280, 720)), np.array([0, 12.4, -20.7, 5.2])
    for text in ("charuco 7x5 110mm", "chessboard 8x5 100mm"):
        pattern, folder = solving.Board.parse(text), scratch / text
        folder.mkdir()
        for camera, start in zip(rig.cameras, starts, strict=True):
            path = boards.board_path((np.arange(frames + 25) + start) / frames, len(rig))
            with av.open(folder / f"{camera.name}.mp4", "w") as file:
                stream = file.add_stream("libx264", fps, {"crf": "20", "preset": "veryfast"})
                stream.codec_context.width, stream.codec_context.height = camera.size
                for image in boards.film_board(rng, camera, pattern, boards.printed(pattern), path):
                    file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
                file.mux(stream.encode())
        found = solving.calibrate_from_board(
            kinevox.open_recording(folder, uncalibrated=True), pattern
        )
        score = rig_scores.score_rig(found.rig, rig, rigid=True)
        scale = 100 * rig_scores.score_rig(found.rig, rig).scale_error
        offset_error = np.abs(fps * np.array(found.offsets) - starts).max()
        figures = (
            score.centre_mm,
            f"{scale:.2f}",
            f"{100 * score.focal_error:.2f}",
            score.tilt_degrees,
        )
        print(row(text, *figures, f"{offset_error:.2f}"), flush=True)


def speed(data, scratch):
    bank, rig = MotionBank.load(data / "motions", "test"), ring_rig(np.random.default_rng(0), 4, 2)
    frames = [f for seed in range(4) for f in make_take(bank, "room", rig, seed, frames=480).frames]
    folder = write_take(scratch / "minute", frames, (0, 90, 30, 120), 1800)
    heading("Job", "CPU seconds", "Seconds", "Centres, mm")
    starts = time.process_time(), time.perf_counter()
    found = solving.calibrate(
        kinevox.open_recording(folder, uncalibrated=True, image_size=rig.cameras[0].size)
    )
    took = time.process_time() - starts[0], time.perf_counter() - starts[1]
    print(
        row(
            "A minute, four cameras, three people",
            *took,
            rig_scores.score_rig(found.rig, rig).centre_mm,
        )
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, synthetic, board, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "data", type=Path, help="a folder with shelf, campus, lab, truth and motions"
    )
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            with TemporaryDirectory() as scratch:
                part(arguments.data, Path(scratch))
