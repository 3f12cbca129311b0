import numpy as np
import pytest
from rig_scores import score_rig
from studio import FPS, error_mm, film, ring
from uncalibrated import ROUGH, wander, write_views

import kinevox
from kinevox.cli.app import main
from kinevox.core.rig import Rig
from kinevox.formats.calibrations.pose2sim import write_calibration

RIG, PERSON = ring(3), wander(200, 6)


@pytest.fixture
def take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_views(tmp_path / "take", RIG, film(RIG, [PERSON], ROUGH), [20, 0, 45])


def calibrate(capsys, *arguments):
    with pytest.raises(SystemExit) as exited:
        main(["calibrate", *map(str, arguments)])
    return exited.value.code, capsys.readouterr().err


def test_a_run_with_the_file_finds_the_person_on_the_first_cameras_clock(take, capsys):
    code, said = calibrate(capsys, take, "--image-size", "1280 X 960", "-o", take / "rig.toml")
    assert code == 0 and "average height of adults" in said
    recording = kinevox.open_recording(take)
    assert FPS * np.array(recording.offsets) == pytest.approx([0, -20, 25], abs=0.2)
    faster = kinevox.open_recording(take, fps=2 * FPS)
    assert 2 * FPS * np.array(faster.offsets) == pytest.approx([0, -20, 25], abs=0.2)
    result = kinevox.run(recording, frames=(60, 70))
    found = score_rig(recording.rig, RIG).alignment(result.joints[:, :17])
    assert error_mm(found, PERSON[80:90, :17]) < 60


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give --image-size"),
        (["--image-size", "1280"], "Write it as 1920x1080"),
        (["--image-size", "640x480"], "outside"),
        (["--image-size", "1280x960", "-o", "take/cam0.json"], "End it in .toml"),
        (["--image-size", "1280x960", "--height", "180"], "180"),
        (["--image-size", "1280x960", "--cameras", "cam0"], "takes 2 to 32"),
        (["--image-size", "1280x960", "--frames", "900:"], "No frames were read"),
        (["--image-size", "1280x960", "--frames", ":5"], "Cameras cam0, cam1, cam2: nobody"),
        (["--image-size", "1280x960", "--board", "charuco 7x5 4cm"], "A board needs images"),
        (["--intrinsics", "lenses.toml", "-o", "lenses.toml"], "holds the intrinsics"),
        (["--intrinsics", "two.toml"], "no intrinsics for camera cam2"),
        (["--intrinsics", "missing.toml"], "missing.toml"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(take, capsys, arguments, cause):
    write_calibration(take.parent / "two.toml", Rig(RIG.cameras[:2]))
    before = {path: path.read_bytes() for path in take.parent.rglob("*.*")}
    code, said = calibrate(capsys, take, *arguments)
    assert code == 1 and cause in said
    assert {path: path.read_bytes() for path in take.parent.rglob("*.*")} == before
