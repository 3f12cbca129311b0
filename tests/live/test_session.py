"""From real streams of a rendered person to skeletons, with the shipped networks."""

import json
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest
from results import kinevox_says
from streams import FPS, NetworkCamera, until, write_video
from studio import error_mm, walk, write_recording
from websockets.sync.client import connect

import kinevox
from kinevox.core.skeleton import BODY
from kinevox.live.session import Live

PAGE = Path(__file__).resolve().parents[2] / "docs" / "live.md"
# BlazePose has its own idea of where hips and shoulders are.
NEAR_MM = 80


@pytest.fixture
def cameras(room):
    with ExitStack() as stack:
        kinds = zip(("rtsp", "http"), room.pictures, strict=True)
        yield [stack.enter_context(NetworkCamera(kind, picture)) for kind, picture in kinds]


def miss_mm(joints, room):
    return error_mm(np.array(joints, float)[BODY], room.truth[BODY])


def examples():
    return re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_and_a_signal_leaves_all_recorded_with_no_password(
    room, cameras, tmp_path, ending
):
    urls = [camera.url.replace("//", "//me:hunter2@") + "?key=hunter2" for camera in cameras]
    outputs = ["-o", tmp_path / "a.c3d", "-o", tmp_path / "a.npz"]
    command = [sys.executable, "-m", "kinevox", "live", f"cam1={urls[1]}", urls[0], *outputs]
    command += ["--calibration", room.calibration, "--websocket", "0", "--fps", "5"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = until(process.stderr, lambda line: "ws://" in line).split()[-1]
            with connect(url, proxy=None) as client:
                messages = map(json.loads, client)
                seen = until(messages, lambda m: m.get("people") and not m["absent"])
                # The page's client, for its first skeleton.
                example = examples()[0].replace("ws://127.0.0.1:8765", url)
                with pytest.raises(SystemExit, match="Track 0"):
                    exec(example, {"print": sys.exit})
                process.send_signal(ending)
                last = [seen, *messages][-1]
            said = process.stderr.read()
        except BaseException:
            process.kill()
            raise
    assert (process.returncode, "Traceback" in said) == (0, False)
    result = kinevox.load(tmp_path / "a.npz")
    assert result.processed_frames[-1] == last["frame"]
    assert (
        max(miss_mm(seen["people"][0]["joints"], room), miss_mm(result.joints[-1], room)) < NEAR_MM
    )
    assert result.metadata.sources["cam0"] == f"rtsp://127.0.0.1:{cameras[0].port}"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.c3d", "a.npz"]
    assert "hunter2" not in said + str(np.load(tmp_path / "a.npz")["metadata"])


def test_it_waits_for_someone_to_tell_an_unstated_unit(room, cameras, tmp_path):
    text = ""
    for camera in room.rig.cameras:  # as Anipose saves it, here in millimetres
        text += f"""[{camera.name.replace("cam", "cam_")}]
            name = "{camera.name}"
            size = {list(camera.size)}
            matrix = {camera.matrix.tolist()}
            distortions = [0, 0, 0, 0, 0]
            rotation = {cv2.Rodrigues(camera.rotation)[0].ravel().tolist()}
            translation = {(1000 * camera.translation).tolist()}\n"""
    (tmp_path / "c.toml").write_text(text)
    for camera, picture in zip(cameras, room.empty, strict=True):
        camera.show(picture)

    def step_in(note, _):
        notes.append(note)
        for camera, picture in zip(cameras, room.pictures, strict=True):
            camera.show(picture)

    notes = []
    with (
        patch("kinevox.live.session.say", step_in),
        Live([camera.url for camera in cameras], tmp_path / "c.toml") as live,
    ):
        update = until(live, lambda update: update.poses and not update.absent)
    assert notes[0] == "Waiting for someone to stand in view of two cameras."
    assert any("millimetres" in note for note in notes)
    assert miss_mm(update.poses[0].joints, room) < NEAR_MM


def test_someone_who_walks_in_is_found_and_outlasts_a_camera(room, cameras):
    for camera, picture in zip(cameras, room.empty, strict=True):
        camera.show(picture)
    with Live([camera.url for camera in cameras], room.calibration) as live:
        assert next(iter(live)).poses == []
        for camera, picture in zip(cameras, room.pictures, strict=True):
            camera.show(picture)
        [before] = until(live, lambda u: u.poses and u.poses[0].views.max() == 2).poses
        cameras[1].hang_up = True
        for _ in range(5):
            alone = until(live, lambda update: update.absent == ["cam1"])
        live.stop()
        assert list(live) == []
    assert [(pose.track, pose.views.max()) for pose in alone.poses] == [(before.track, 1)]
    assert miss_mm(alone.poses[0].joints, room) < 2 * NEAR_MM


def test_sources_in_the_wrong_order_are_not_taken_for_people(room, cameras):
    urls = [camera.url for camera in reversed(cameras)]
    with (
        pytest.raises(kinevox.KinevoxError, match=r"swapped.*paired with"),
        Live(urls, room.calibration) as live,
    ):
        until(live, lambda _: False, 30)


def test_the_pages_example_plays_files_to_their_end(room, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(tmp_path, room.rig, [])
    for camera, picture in zip(room.rig.cameras, room.pictures, strict=True):
        write_video(f"{camera.name}.mp4", [picture] * 8)
    exec(examples()[1], {})
    result = kinevox.load("take.npz")
    assert (result.frame[0], result.metadata.fps, set(result.track)) == (0, FPS, {0})
    assert miss_mm(result.joints[0], room) < NEAR_MM


def test_one_camera_needs_no_calibration(room, tmp_path):
    with Live(write_video(tmp_path / "a.mp4", [room.pictures[0]] * 3), seconds=0.01) as live:
        [update] = live
    heights = update.poses[0].joints[BODY, 2]
    assert heights == pytest.approx(room.truth[BODY, 2], abs=0.25)


def test_an_export_that_fails_loses_no_recording(room, tmp_path, capsys):
    videos = [write_video(tmp_path / f"cam{v}.mp4", [room.empty[v]] * 3) for v in range(2)]
    command = ["live", *videos, "--calibration", room.calibration, "--websocket", "off", "-o"]
    status, said = kinevox_says(capsys, *command, videos[0])
    assert (status, "part of the recording" in said) == (1, True)
    status, said = kinevox_says(capsys, *command, tmp_path / "a.trc")
    [kept] = tmp_path.glob("a-*.npz")
    assert (status, "holds nobody" in said, f"kept in {kept}" in said) == (1, True, True)
    assert kinevox.load(kept).processed_frames[0] == 0


def test_a_walker_is_followed_through_irregular_gaps(room):
    poses, pipeline = walk(61, (0, -0.6), speed=0.6), kinevox.Pipeline(room.rig, cuts=False)
    for number in [0, 1, 2, 5, 6, 12, 13, 14, 26, 28, 29, 59, 60]:
        pose = poses[number : number + 1]
        [found] = pipeline.step(kinevox.Frame(number, number / 30, room.studio.film(pose)))
        assert found.track == 0
        miss = error_mm(found.joints[BODY], room.studio.joints(pose)[0, BODY])
        # After a whole second, one view may need a frame to find them again.
        assert miss < (300 if number == 59 else NEAR_MM), number
