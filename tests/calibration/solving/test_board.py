import cv2
import numpy as np
import pytest
from boards import board_path, board_rig, film_board, printed
from hypothesis import given
from hypothesis import strategies as st
from rig_scores import score_rig
from uncalibrated import write_video

import kinevox
from kinevox.calibration import solving
from kinevox.calibration.solving import Board
from kinevox.calibration.solving.board.corners import CornerFinder
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.calibrations.pose2sim import write_calibration

CHESSBOARD = Board.parse("chessboard 6x5 150mm")
RIG = board_rig(np.random.default_rng(0), 2, (640, 480))


def filmed(view, progress, board=CHESSBOARD):
    path = board_path(np.array(progress, float), len(RIG))
    return list(
        film_board(np.random.default_rng(view), RIG.cameras[view], board, printed(board), path)
    )


def photos(folder, progress):
    for view, camera in enumerate(RIG.cameras):
        (folder / camera.name).mkdir(parents=True)
        for number, image in enumerate(filmed(view, progress[view])):
            cv2.imwrite(folder / camera.name / f"{number}.png", image)
    return kinevox.open_recording(folder, uncalibrated=True)


@pytest.mark.parametrize(
    "text", ["charuco 7x5 40mm", " ChArUco, 7 X 5, 4 cm", "0,04m 7\N{MULTIPLICATION SIGN}5 charuco"]
)
def test_a_description_as_people_type_it(text):
    assert Board.parse(text) == Board(True, 7, 5, 0.04)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("charuco 7x5 40", "not understood"),
        ("charuco 7x5 40mm 30mm", "not understood"),
        ("7x5 40mm", "not understood"),
        ("charuco 7x5 40m", "Check the unit"),
        ("charuco 700x5 4cm", "3 to 40 squares"),
        ("chessboard 8x6 1in", "the same upside down"),
    ],
)
def test_a_description_that_could_mislead_is_refused(text, cause):
    with pytest.raises(KinevoxError, match=cause):
        Board.parse(text)


@given(st.lists(st.sampled_from(["charuco", "7", "x", "5", "0", ".", ",", " ", "mm", "m", "-"])))
def test_any_text_is_a_board_of_a_possible_size_or_a_message(parts):
    try:
        board = Board.parse("charuco 7x" + "".join(parts))
    except KinevoxError as error:
        assert "--board" in str(error)
    else:
        assert 0.002 <= board.square_m <= 1 and 3 <= board.rows <= 40


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    ("real", "typed"),
    [("chessboard 6x5 1in", "chessboard 5x4 1in"), ("charuco 5x4 1in", "charuco 4x5 1in")],
)
def test_corners_keep_their_order_however_the_board_is_held_or_counted(real, typed, turns):
    board, finder = Board.parse(real), CornerFinder(Board.parse(typed))
    face = printed(board, cv2.aruco.DICT_5X5_100, 0.65).astype(np.uint8)
    image = np.dstack([np.rot90(face, turns)] * 3)
    corners = [finder.find(image) for _ in range(3)][-1]
    true = board.corners[:, :2] / board.square_m * 48
    for _ in range(turns):
        true = true[:, ::-1] * [1, -1]
    assert finder.board == board
    assert np.abs(corners - true - (np.array(image.shape[1::-1]) - 1) / 2).max() < 0.8


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("sides", [(1, -1), (-1, 1)], ids=["front first", "back first"])
def test_either_side_of_any_print_of_a_charuco_board_gives_the_same_corners(
    sides, inverted, legacy
):
    board = Board.parse("charuco 5x4 1in")
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    pattern = cv2.aruco.CharucoBoard((5, 4), 1, 0.75, markers)
    pattern.setLegacyPattern(legacy)
    face = np.pad(pattern.generateImage((240, 192)), 48, constant_values=255)
    face = cv2.GaussianBlur(~face if inverted else face, (0, 0), 0.9)
    finder = CornerFinder(board)
    for side in sides:
        true = board.corners[:, :2] / board.square_m * 48 * [side, 1] + [167.5, 143.5]
        assert np.abs(finder.find(np.dstack([face[:, ::side]] * 3)) - true).max() < 0.8


def test_an_inverted_board_that_lies_back_up_gives_places_and_the_floor(tmp_path):
    board = Board.parse("charuco 5x4 300mm")
    back, path = 255 - printed(board)[:, ::-1], board_path(np.ones(1), len(RIG))
    for camera in RIG.cameras:
        (tmp_path / camera.name).mkdir()
        [image] = film_board(np.random.default_rng(0), camera, board, back, path)
        cv2.imwrite(tmp_path / camera.name / "0.png", image)
    write_calibration(tmp_path / "lenses.toml", RIG)
    recording = kinevox.open_recording(tmp_path, lenses=tmp_path / "lenses.toml")
    found = solving.calibrate_from_board(recording, board)
    assert np.abs(found.rig.centres * [-1, -1, 1] - RIG.centres).max() < 0.02
    assert not found.rig.unknown


def test_real_webcams_and_an_inverted_board_give_caliscopes_places(data):
    theirs = data / "board" / "camera_array.toml"
    recording = kinevox.open_recording(data / "board", lenses=theirs)
    rig = solving.calibrate_from_board(recording, Board.parse("charuco 4x5 54mm")).rig
    truth = read_calibration(theirs).rig
    aligned = score_rig(rig, truth, rigid=True).alignment(rig.centres)
    assert np.linalg.norm(aligned - truth.centres, axis=1).max() < 0.02


def test_jitter_in_the_frames_times_is_no_fault_but_a_knock_is(tmp_path):
    ticks = np.arange(20, 60)
    jitter = np.resize([0, 0, 0.35], len(ticks))
    photos(tmp_path / "take", [ticks / 100, (ticks + jitter) / 100])
    write_calibration(lenses := tmp_path / "lenses.toml", RIG)
    recording = kinevox.open_recording(tmp_path / "take", lenses=lenses, fps=10)
    found = solving.calibrate_from_board(recording, CHESSBOARD)
    assert score_rig(found.rig, RIG, rigid=True).centre_mm < 10
    for number in range(22, 40):
        path = tmp_path / "take" / "cam1" / f"{number}.png"
        cv2.imwrite(path, np.roll(cv2.imread(path), 8, axis=0))
    with pytest.raises(solving.NotCalibrated, match="something moved"):
        solving.calibrate_from_board(recording, CHESSBOARD)


def test_videos_of_a_board_give_lenses_places_offsets_and_the_floor(tmp_path):
    for view, start in enumerate((0, 6.4)):
        footage = filmed(view, (np.arange(110 - 3 * view) + start) / 100)
        write_video(tmp_path / f"cam{view}.mp4", footage, fps=10)
    recording = kinevox.open_recording(tmp_path, uncalibrated=True)
    found = solving.calibrate_from_board(recording, CHESSBOARD)
    score = score_rig(found.rig, RIG, rigid=True)
    assert score.focal_error < 0.01 and score.centre_mm < 10
    assert np.abs(found.rig.centres - RIG.centres).max() < 0.03  # the origin is where it lay
    assert found.offsets == pytest.approx((0, 0.64), abs=0.01) and not found.rig.unknown


def test_photos_of_a_board_that_is_never_laid_down_leave_up_open(tmp_path):
    progress = np.random.default_rng(0).permutation(np.linspace(0.1, 0.8, 24))
    found = solving.calibrate_from_board(photos(tmp_path, [progress] * 2), CHESSBOARD)
    score = score_rig(found.rig, RIG, rigid=True)
    assert score.focal_error < 0.01 and score.centre_mm < 10 and score.tilt_degrees < 3
    assert found.offsets == (0, 0) and found.rig.unknown == {"up"}


def test_a_board_at_rest_gives_places_but_no_lenses(tmp_path):
    recording = photos(tmp_path / "take", [[1] * 5] * 2)
    with pytest.raises(solving.NotCalibrated, match="too few angles"):
        solving.calibrate_from_board(recording, CHESSBOARD)
    write_calibration(tmp_path / "lenses.toml", RIG)
    known = kinevox.open_recording(tmp_path / "take", lenses=tmp_path / "lenses.toml")
    found = solving.calibrate_from_board(known, CHESSBOARD)
    assert np.abs(found.rig.centres - RIG.centres).max() < 0.02


def test_a_camera_that_sees_no_board_is_named(tmp_path):
    recording = photos(tmp_path, [np.linspace(0.2, 0.5, 6), [-0.7] * 6])
    with pytest.raises(solving.NotCalibrated, match=r"Camera cam1: a chessboard .* is not seen"):
        solving.calibrate_from_board(recording, CHESSBOARD)
