"""Each command, with its libraries and its children, is cut off from the network and tries nothing.

Commands share a process, as starting one costs more than running them.
"""

import json

import cv2
import numpy as np
from mishaps import strollers
from sealed import LOOPBACK, sealed
from session import RIG, write_takes
from studio import film, write_recording

from kinevox.datasets.demo import sample_recording
from kinevox.detectors.blazepose import ASSETS
from kinevox.inference.downloads import fetch

# It lingers, as some libraries report from a thread of their own, a moment after they start.
COMMANDS = """
import json, sys, time
from kinevox.cli.app import main
for command in json.loads(sys.argv[1]):
    try:
        main(command)
    except SystemExit as stop:
        assert not stop.code, command
time.sleep(2)
loaded = {name.partition(".")[0] for name, module in sys.modules.items() if module}
print("Loaded:", *sorted(loaded))
"""


def offline(folder, *commands, **variables):
    """What they printed, and the libraries that they loaded."""
    words = [c.split() if isinstance(c, str) else [*map(str, c)] for c in commands]
    run = sealed(folder, "-c", COMMANDS, json.dumps(words), **variables)
    assert run.status == 0, run.said
    assert run.reached == set()
    assert run.listened <= LOOPBACK
    assert "Downloading" not in run.said
    return set(run.said.rpartition("Loaded:")[2].split())


def test_keypoints_are_run_checked_calibrated_exported_and_shown_offline(tmp_path):
    write_takes(tmp_path, ["a", "b"])
    write_recording(tmp_path / "stroll", RIG, film(RIG, strollers(60)))
    formats = ["c3d", "trc", "mot", "bvh", "glb", "csv", "json", "mp4", "svg", "sightings"]
    loaded = offline(
        tmp_path,
        "run a --fps 30 -o out " + " ".join(f"-o .{each}" for each in formats),
        "run a b -o many",
        "check a",
        "calibrate stroll --image-size 1280x960 -o stroll.toml",
        "export out/a.npz a-angles.csv",
        "export out/a.npz a.html",
        "view out/a.npz -o a.rrd",
    )
    assert {"openvino", "rerun", "av", "matplotlib"} <= loaded
    assert not {"openvino_telemetry", "torch", "ray"} & loaded


def test_with_the_models_in_place_pictures_are_run_offline_and_live(tmp_path):
    fetch(ASSETS)
    video = sample_recording() / "videos" / "cam01.mp4"
    cv2.imwrite(tmp_path / "photo.jpg", np.full((64, 64, 3), 128, np.uint8))
    loaded = offline(
        tmp_path,
        ["run", video, "--frames", ":2", "-o", "video.npz"],
        "run photo.jpg --detector limb-depth",
        ["live", video, "--seconds", "0.2", "--websocket", "0"],
    )
    assert {"openvino", "websockets"} <= loaded
    assert not {"openvino_telemetry", "pooch", "torch"} & loaded
    assert len(np.load(tmp_path / "video.npz")["track"])


def test_training_and_scoring_are_offline(motions, tmp_path):
    loaded = offline(
        tmp_path,
        ["train", motions, "-o", "w", "--start", "shipped", "--steps", "1,0,0", "--batch-size", 2],
        ["evaluate", "synthetic", motions, "--scene", "platform", "--takes", 1],
    )
    assert {"lightning", "onnx"} <= loaded
