import json
import subprocess
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from mishaps import uneven_ring
from studio import error_mm, film, walk, write_recording

import kinevox
from kinevox.cli.app import main

PERSON = walk(12)


@pytest.fixture
def take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = uneven_ring(3)
    return write_recording(tmp_path / "[bold]take", rig, film(rig, [PERSON]))


@pytest.fixture
def command(capsys):
    """Runs kinevox, and gives its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_run_writes_a_result_and_a_preview_and_sums_up(take, command):
    status, said = command(
        "run",
        take,
        "-o",
        "out/a.mp4",
        "-o",
        "out/a.npz",
        "--frames",
        "2:",
        "--cameras",
        "cam0,cam2",
    )
    assert status == 0
    for words in (
        "[bold]take",
        "30 frames a second are assumed",
        "1 person in 10 frames",
        "cam2",
        " px",
    ):
        assert words in said
    result = kinevox.load("out/a.npz")
    assert error_mm(result.joints[:, :17], PERSON[2:, :17]) < 15
    assert result.metadata.rig.names == ("cam0", "cam2")
    assert result.metadata.fps_assumed
    assert (take.parent / "out" / "a.mp4").stat().st_size > 1000


def test_the_default_output_never_replaces_an_earlier_one(take, command):
    command("run", take, "--fps", "50")
    command("run", take, "--frames", ":3")
    assert np.load("[bold]take.npz")["time"][-1] == pytest.approx(11 / 50)
    assert len(np.load("[bold]take-2.npz")["time"]) == 3


def test_a_preview_never_replaces_footage(take, command):
    assert command("run", take, "-o", take / "cam1.mp4")[0] == 0  # now it passes for cam1's video
    before = (take / "cam1.mp4").read_bytes()
    status, said = command("run", take, "--cameras", "cam0,cam2", "-o", take / "cam1.mp4")
    assert (status, "is part of the recording" in said) == (1, True)
    assert (take / "cam1.mp4").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "a.txt"], "a.txt has no known extension"),
        (["--frames", "5"], "is not a range"),
        (["--frames", "50:60"], "run from 0 to 11"),
        (["--cameras", "cam9"], "no camera named 'cam9'"),
        (["--people", "0"], "Ask for 1 or more"),
        (["--height", "175"], "Give the height in metres"),
        (["--smooth", "-1"], "Cannot smooth"),
        (["--smooth", "nan"], "Cannot smooth"),
        (["--weights", "nowhere"], "nowhere holds none of"),
        (["--detector", "rtmpose"], "needs images"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(take, command, options, message):
    status, said = command("run", take, *options)
    assert status == 1
    assert message in said
    assert list(take.parent.iterdir()) == [take]


def test_evaluate_scores_synthetic_takes(motions, command):
    status, said = command("evaluate", "synthetic", motions, "--scene", "platform", "--takes", "1")
    scores = json.loads(said)
    assert (status, scores["identity_switches"], scores["false_people"]) == (0, 0, 0)
    assert scores["recall"] > 98
    assert scores["error_mm"] < 20


def test_train_stops_on_time_and_says_how_to_go_on(motions, tmp_path, command):
    status, said = command(
        "train", motions, "-o", tmp_path, "--start", "shipped", "--steps", "0,0,9", "--minutes", "0"
    )
    assert (status, "same command" in said) == (0, True)
    assert (tmp_path / "checkpoints" / "localisation.ckpt").exists()


def test_the_main_job_runs_where_pytorch_cannot_be_imported(take):
    Path("torch.py").write_text("raise ImportError")  # found first, in the working folder
    code = "from kinevox.cli.app import main; main()"
    subprocess.run([sys.executable, "-c", code, "run", take, "-o", "a.npz"], check=True)
    assert len(kinevox.load("a.npz")) == 12


def test_check_passes_a_sound_rig_and_draws_it(take, command):
    status, said = command("check", take)
    assert status == 0
    for words in ("12 frames at 30 fps", "+Z up", "1 person", "cam2", " px", "Nothing was found"):
        assert words in said
    plan = cv2.imread("[bold]take-rig.png")
    assert (plan == (104, 122, 52)).all(-1).mean() > 0.05  # the shade of three cameras


def test_check_fails_and_names_two_swapped_cameras(take, command):
    first, second = ((take / f"cam{view}.json").read_bytes() for view in (0, 2))
    (take / "cam0.json").write_bytes(second)
    (take / "cam2.json").write_bytes(first)
    for name in ("check", "run"):
        status, said = command(name, take)
        assert (status, "Cameras cam0 and cam2 are swapped" in said) == (1, True)


def test_a_photo_needs_nothing_else_and_gets_a_picture(data, take, command):
    status, said = command("run", data / "coco" / "000000196141.jpg")
    assert (status, "field of view is assumed" in said, "no clock" in said) == (0, True, False)
    assert len(kinevox.load("000000196141.npz")) >= 3
    assert cv2.imread("000000196141-preview.jpg").size
