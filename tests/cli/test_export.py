import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from results import dancer, kinevox_says, result_of, result_with
from studio import film, ring, walk, write_recording

import kinevox
from kinevox.core.colours import track_colour
from kinevox.outputs import check_output

PEOPLE = [walk(4), walk(4, (1.5, 0))]
GREY = 90


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinevox.save(result_of(PEOPLE, fps_assumed=True), "r.npz")
    return partial(kinevox_says, capsys)


@pytest.fixture
def take(command):
    """Keypoints and grey images of three cameras. `r.npz` becomes a result of the first two."""
    rig = ring(3)
    folder = write_recording(Path("take"), rig, film(rig, PEOPLE))
    for camera in rig.names:
        (folder / "images" / camera).mkdir(parents=True)
        for frame in range(4):
            image = np.full((960, 1280, 3), GREY, np.uint8)
            cv2.imwrite(f"take/images/{camera}/{frame}.png", image)
    sources = kinevox.open_recording(folder, cameras=["cam0", "cam1"]).sources
    kinevox.save(result_of(PEOPLE, sources=sources), "r.npz")
    return folder


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_one_track_is_exported_at_the_rate_that_is_given(command):
    assert command("export", "r.npz", "a.npz", "--track", "1", "--fps", "50")[0] == 0
    result = kinevox.load("a.npz")
    assert (result.track.tolist(), result.time.tolist()) == ([1] * 4, [0, 0.02, 0.04, 0.06])
    assert (result.metadata.fps, result.metadata.fps_assumed) == (50, False)
    assert command("export", "a.npz", "a.trc", "--fps", "25")[0] == 0
    assert Path("a.trc").read_text().splitlines()[2].startswith("25\t")


def test_every_track_that_is_named_is_exported(command):
    kinevox.save(result_of([*PEOPLE, walk(4, (3, 0))]), "r.npz")
    assert command("export", "r.npz", "a.npz", "--track", "0", "--track", "2")[0] == 0
    assert kinevox.load("a.npz").track.tolist() == [0, 2] * 4


def test_a_chosen_track_keeps_its_body(command):
    whole = result_with([dancer(4), dancer(4, 1)])
    kinevox.save(whole, "r.npz")
    assert command("export", "r.npz", "a.npz", "--track", "1", "--fps", "50")[0] == 0
    for key in ("rotations", "contact", "sigma_m"):
        assert np.array_equal(getattr(kinevox.load("a.npz"), key), getattr(whole, key)[1::2])


def test_it_says_who_went_to_which_file(command):
    status, said = command("export", "r.npz", "a.trc", "--fps", "30")
    assert (status, "Track 1 is in a_track1.trc" in said) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *[([f"a.{kind}"], "with --fps") for kind in ("c3d", "trc", "mot", "bvh", "glb")],
        (["a.usd"], "a.usd has no known extension"),
        (["a.csv", "--track", "7"], "no track 7. Choose among 0, 1"),
        (["a.csv", "--fps", "0"], "is no frame rate"),
        (["a.csv", "--fps", "nan"], "is no frame rate"),
        (["r.npz", "--track", "0"], "is the result itself"),
        (["a.png", "--recording", "nowhere"], "is not the recording of this result"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(command, arguments, message):
    before = files()
    status, said = command("export", "r.npz", *arguments)
    assert (status, message in said, files()) == (1, True, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"processed_frames": np.array([], int)}, "does not list its frames"),
        ({"track": np.zeros(8, int)}, "not sorted"),
        ({"metadata": result_of(PEOPLE, fps=0).metadata}, "its frame rate is 0"),
    ],
)
def test_a_result_whose_clock_was_broken_is_refused(command, change, message):
    kinevox.save(replace(result_of(PEOPLE), **change), "r.npz")
    status, said = command("export", "r.npz", "a.c3d")
    assert (status, message in said) == (1, True)


def test_an_empty_room_gives_empty_tables_and_no_motion_file(command):
    kinevox.save(result_of([np.nan * PEOPLE[0]]), "r.npz")
    for name in ("a.csv", "angles.csv", "a.json", "a.png", "a.rrd"):
        assert command("export", "r.npz", name)[0] == 0
    assert len(Path("a.csv").read_text().splitlines()) == 1
    for name in ("a.c3d", "a.trc", "a.bvh", "a.glb", "angles.png"):
        assert "holds nobody" in command("export", "r.npz", name)[1]


def test_a_rate_or_an_extra_that_is_missing_is_asked_for_before_any_work(take, monkeypatch):
    recording = kinevox.open_recording(take)
    with pytest.raises(kinevox.KinevoxError, match="with --fps"):
        check_output(Path("a.c3d"), recording)
    for name, library in [("a-angles.png", "matplotlib"), ("a.rrd", "rerun")]:
        monkeypatch.setitem(sys.modules, library, None)
        with pytest.raises(kinevox.KinevoxError, match=r"pip install .*\[view\]"):
            check_output(Path(name), recording)


def test_a_picture_shows_the_footage_wherever_it_has_gone(take, command):
    def corner(*options):
        status, said = command("export", "r.npz", "a.png", *options)
        picture = cv2.imread("a.png")[..., ::-1]
        assert (status, (picture == track_colour(1)).all(-1).sum() > 100) == (0, True)
        return picture[-1, 0, 0], "--recording" in said

    assert corner() == (GREY, False)
    shutil.move(take, "moved")
    assert corner() == (24, True)
    assert corner("--recording", "moved") == (GREY, False)


def test_a_picture_shows_each_camera_on_the_clock_that_the_run_found(take, command):
    cv2.imwrite("take/images/cam0/2.png", np.full((960, 1280, 3), 200, np.uint8))
    about = kinevox.load("r.npz").metadata
    settings = {"time_offsets": {"cam0": -2 / about.fps, "cam1": 0}}
    kinevox.save(result_of(PEOPLE, sources=about.sources, settings=settings), "r.npz")
    assert command("export", "r.npz", "a.png")[0] == 0
    assert cv2.imread("a.png")[-1, 0, 0] == 200
    assert command("export", "r.npz", "fast.npz", "--fps", 4 * about.fps)[0] == 0
    assert command("export", "fast.npz", "b.png", "--fps", about.fps / 2)[0] == 0
    assert cv2.imread("b.png")[-1, 0, 0] == 200


@pytest.mark.parametrize(
    "name",
    ["calibration.json", "cam0.json", "cam2.json", "images/cam0/1.png", "images/cam2/1.png"],
)
def test_no_output_replaces_a_file_of_the_recording_in_use_or_not(take, command, name):
    before = files()
    for arguments in (["export", "r.npz"], ["run", take, "--cameras", "cam0,cam1", "-o"]):
        status, said = command(*arguments, take / name)
        refusals = "is part of the recording", "kinevox did not write it"
        assert (status, any(text in said for text in refusals), files()) == (1, True, before)


def test_outputs_may_lie_in_the_recording_and_be_replaced_there(take, command):
    sources = kinevox.open_recording(take).sources
    for name in 2 * ["walk.json", "walk.csv", "walk-angles.csv", "walk.jpg"]:
        assert command("export", "r.npz", take / name)[0] == 0
    assert kinevox.open_recording(take).sources == sources


def test_a_photo_needs_no_rate_and_is_never_replaced_by_its_preview(command):
    cv2.imwrite("photo1.jpg", np.full((480, 640, 3), GREY, np.uint8))
    Path("link.jpg").symlink_to("photo1.jpg")
    photo = kinevox.open_recording("photo1.jpg")
    for name in ("photo1.jpg", "link.jpg"):
        with pytest.raises(kinevox.KinevoxError, match="is part of the recording"):
            check_output(Path(name), photo)
    result = result_of([walk(1)], fps_assumed=True, sources=photo.sources, rig=photo.rig)
    for name in 2 * ["photo1.c3d", "photo1-3d.jpg"]:
        check_output(Path(name), photo)
        kinevox.save(result, name)
    assert cv2.imread("photo1-3d.jpg")[-1, 0] == pytest.approx(GREY, abs=2)
