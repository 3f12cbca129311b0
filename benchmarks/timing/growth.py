"""How the work grows with cameras, people, floor and length."""

from contextlib import closing

import cv2
import numpy as np
from from_tests import boards

import kinevox
from kinevox.calibration import solving
from kinevox.calibration.refinement.findings import Clocks
from kinevox.calibration.rig_check import RigCheck, check_after
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.inference.weights import Weights
from kinevox.storage.checkpoint import Work
from kinevox.training.motions import FPS
from kinevox.voxel.networks import Networks
from timing.bench import counted, row
from timing.scenes import crowd, write_take

_CAMERAS, _PEOPLE = (1, 4, 16), (1, 3, 12, 30)
_CALIBRATED_FRAMES, _BOARD_PHOTOS = 300, 24


def crowds(bench):
    _by_rig_and_crowd(bench, "`Pipeline.step`, ms a frame with the first search", _step_ms)


def checking(bench):
    depth = Networks(Weights.open()).depth

    def check_s(bench, take):
        zeros = np.zeros(len(take.rig))
        with closing(Work()) as work:
            log = SightingLog(work, "pass", len(take.rig))
            for frame in take.frames:
                log.add(frame, frame.sightings)
            log.flush()
            clocks = Clocks(FPS, zeros, zeros)
            return bench.seconds(check_after, RigCheck(take.rig), log, depth, None, clocks)

    _by_rig_and_crowd(bench, "Settling the world and checking the cameras, seconds", check_s)


def floors(bench):
    title = "4 people and 4 cameras on more floor, ms a frame"
    bench.table(title, "Place", "Between people, m", "Tracked", "Searched whole (`raw`)")
    for place, apart_m in (("Room", 2), ("Hall", 12)):
        take = crowd(bench.bank, 4, 4, bench.size.steps, apart_m=apart_m)
        row(place, apart_m, _step_ms(bench, take), _step_ms(bench, take, raw=True))


def lengths(bench):
    take = crowd(bench.bank, 3, 1)
    bench.table("`kinevox.run` on 3 cameras and 1 person", "Frames", "Seconds", "ms a frame")
    for frames in bench.size.loop_frames:
        seconds = bench.seconds(kinevox.run, write_take(bench.folder(), take, frames))
        row(frames, seconds, 1000 * seconds / frames)


def calibrating(bench):
    bench.table("Calibrating, with unknown lenses", "From", "Cameras", "Seconds")
    for index, cameras in enumerate(bench.size.calibrated_cameras):
        take = make_take(bench.bank, "room", cameras, 0, frames=_CALIBRATED_FRAMES)
        folder, size = write_take(bench.folder(), take), take.rig.cameras[0].size
        recording = kinevox.open_recording(folder, uncalibrated=True, image_size=size)
        if not index:
            solving.calibrate(recording)  # compiles its kernels, if that is still to do
        about = f"{_CALIBRATED_FRAMES / FPS:.0f} s of 3 people's keypoints"
        row(about, cameras, bench.seconds(solving.calibrate, recording))
    board = solving.Board.parse("chessboard 6x5 150mm")
    photos = kinevox.open_recording(_board_photos(bench.folder(), board), uncalibrated=True)
    about = f"{_BOARD_PHOTOS} photos of a chessboard at 640x480"
    row(about, len(photos.rig), bench.seconds(solving.calibrate_from_board, photos, board))


def _by_rig_and_crowd(bench, title, measure):
    bench.table(title, "Cameras", *(counted(people, "person", "people") for people in _PEOPLE))
    for cameras in _CAMERAS:
        takes = (crowd(bench.bank, cameras, people, bench.size.steps) for people in _PEOPLE)
        row(cameras, *(measure(bench, take) for take in takes))


def _step_ms(bench, take, **settings):
    pipeline = kinevox.Pipeline(take.rig, kinevox.Settings(**settings))
    return 1000 * bench.seconds(list, map(pipeline.step, take.frames)) / len(take.frames)


def _board_photos(folder, board):
    rng = np.random.default_rng(0)
    rig = boards.board_rig(rng, 2, (640, 480))
    path = boards.board_path(rng.permutation(np.linspace(0.1, 0.8, _BOARD_PHOTOS)), len(rig))
    for camera in rig.cameras:
        (folder / camera.name).mkdir()
        for number, image in enumerate(
            boards.film_board(rng, camera, board, boards.printed(board), path)
        ):
            cv2.imwrite(folder / camera.name / f"{number}.png", image)
    return folder
