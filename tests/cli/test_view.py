import socket
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from results import away, kinevox_says, result_of
from studio import ring, walk

import kinevox
from kinevox.core.skeleton import LEFT_BIG_TOE, LEFT_HEEL, RIGHT_HEEL
from kinevox.display import rrd
from kinevox.display.drawing import LINES

PERSON = away(walk(3), [1])


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinevox.save(result_of([PERSON]), "r.npz")
    return partial(kinevox_says, capsys)


def logged(path, entity, component):
    from rerun.chunk import RrdReader

    chunks = [chunk for chunk in RrdReader(path).stream() if chunk.entity_path == entity]
    rows = [
        row
        for chunk in chunks
        if component in chunk.to_record_batch().schema.names
        for row in chunk.to_record_batch().select(["frame", component]).to_pylist()
    ]
    return {row["frame"]: row[component] for row in rows}


def test_a_saved_scene_has_the_people_upright_and_in_each_view_and_gone_in_a_gap(command):
    assert command("view", "r.npz", "-o", "a.rrd")[0] == 0
    bones = logged("a.rrd", "/world/people/bones", "LineStrips3D:strips")
    np.testing.assert_allclose(bones[2], PERSON[2, LINES], atol=1e-5)
    assert bones[1] == []
    overlay = logged("a.rrd", "/world/cameras/1/skeletons", "LineStrips2D:strips")
    pixels = (ring(2).cameras[1].project(PERSON[2, LINES]) + 0.5) * 720 / 1280
    np.testing.assert_allclose(overlay[2], pixels, atol=0.01)


def test_a_saved_scene_marks_planted_heels_and_toes(tmp_path):
    contact = np.array([[0.9, 0.1, 0.8, 0.2], [0, 1, 0, 0]], np.float32)
    kinevox.save(replace(result_of([PERSON]), contact=contact), tmp_path / "a.rrd")
    marks = logged(tmp_path / "a.rrd", "/world/people/contacts", "Points3D:positions")
    np.testing.assert_allclose(marks[0], PERSON[0, [LEFT_HEEL, RIGHT_HEEL]], atol=1e-5)
    np.testing.assert_allclose(marks[2], PERSON[2, [LEFT_BIG_TOE]], atol=1e-5)
    assert marks[1] == []


def test_a_long_take_shows_only_as_many_pictures_as_memory_holds():
    result = result_of([np.full((100_000, 1, 3), np.nan)])
    assert 20_000 < 2 * len(rrd.shown_frames(result)) <= 24_000


def test_the_viewer_is_started_on_loopback_with_no_analytics_or_way_out(command, monkeypatch):
    started = []

    def viewer(arguments, env):
        host, port = env["HTTPS_PROXY"].removeprefix("http://").split(":")
        with socket.socket() as probe, pytest.raises((ConnectionRefusedError, TimeoutError)):
            probe.settimeout(1)
            probe.connect((host, int(port)))  # the port that the command itself holds
        started.append((arguments[arguments.index("--bind") + 1], host, env["CI"]))
        assert Path(arguments[-1]).read_bytes().startswith(b"RRF")
        assert "FORCE_RERUN_ANALYTICS" not in env
        return 0

    monkeypatch.setattr(subprocess, "call", viewer)
    monkeypatch.setenv("DISPLAY", "stand-in")
    monkeypatch.setenv("FORCE_RERUN_ANALYTICS", "1")
    assert command("view", "r.npz")[0] == 0
    assert started == [("127.0.0.1", "127.0.0.1", "1")]


def test_with_no_screen_it_says_how_to_save_the_scene(command, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    status, said = command("view", "r.npz")
    assert (status, "no screen" in said, "-o NAME.rrd" in said) == (1, True, True)


def test_a_scene_written_in_batches_has_every_frame_and_breaks_its_plots(tmp_path, monkeypatch):
    monkeypatch.setattr(rrd, "_BATCH_FRAMES", 2)
    people = [away(walk(7), [2, 3, 5]), away(walk(7, (1, 0)), [0, 2, 3])]
    kinevox.save(result_of(people), path := tmp_path / "a.rrd")
    bones = logged(path, "/world/people/bones", "LineStrips3D:strips")
    assert [len(bones[frame]) // len(LINES) for frame in range(7)] == [1, 2, 0, 0, 2, 1, 2]
    knee = logged(path, "/angles/0/left_knee_flexion", "Scalars:scalars")
    expected = np.degrees(0.2) * np.array([1, 1, np.nan, np.nan, 1, np.nan, 1])
    np.testing.assert_allclose([knee[frame][0] for frame in range(7)], expected, atol=0.01)
    assert list(logged(path, "/world/cameras/0/picture", "EncodedImage:blob")) == [0]
