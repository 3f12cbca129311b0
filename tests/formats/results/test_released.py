"""What kinevox 0.1 stored opens whole. NumPy and tomllib say what the files hold."""

import json
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from kinevox.formats.calibrations import read_calibration
from kinevox.formats.recording import open_recording
from kinevox.formats.results.npz import read_npz, write_npz
from kinevox.formats.results.sightings import read_sightings

CONSTANTS = {"format_version", "joint_names"}


def assert_same_metadata(metadata, text):
    stored = json.loads(str(text))
    assert_array_equal(metadata.rig.to_upright, stored.pop("to_upright"))
    for camera, fields in zip(metadata.rig.cameras, stored.pop("cameras"), strict=True):
        assert camera.name == fields.pop("name")
        for key, value in fields.items():
            assert_allclose(getattr(camera, key), value, atol=1e-12)
    assert list(metadata.notes) == stored.pop("notes")
    assert {key: getattr(metadata, key) for key in stored} == stored


def test_every_released_file_has_a_test(data):
    names = {path.name for path in (data / "released").iterdir()}
    assert names == {"result.npz", "saved.sightings", "calibration.toml"}


@pytest.mark.parametrize("mapped", [False, True])
def test_a_result(data, mapped):
    path = data / "released/result.npz"
    result, stored = read_npz(path, mapped=mapped), dict(np.load(path))
    assert_same_metadata(result.metadata, stored.pop("metadata"))
    for key in stored.keys() - CONSTANTS:
        assert_array_equal(getattr(result, key), stored[key], strict=True)


def test_a_result_is_saved_again_whole(data, tmp_path):
    path = data / "released/result.npz"
    write_npz(read_npz(path), tmp_path / "again.npz")
    stored, again = dict(np.load(path)), dict(np.load(tmp_path / "again.npz"))
    assert_same_metadata(read_npz(tmp_path / "again.npz").metadata, stored.pop("metadata"))
    for key in stored.keys() - {"format_version"}:
        assert_array_equal(again[key], stored[key], strict=True)


def test_sightings(data):
    path = data / "released/saved.sightings"
    header, stored = read_sightings(path).header, dict(np.load(path))
    assert_same_metadata(header.metadata, stored.pop("metadata"))
    recording = open_recording(path)
    frames, views = list(recording.frames()), range(len(recording.rig))
    opened = {
        "unknown": np.array(sorted(recording.rig.unknown), str),
        "has_joint": recording.joints,
        "time_offsets": recording.offsets,
        "quarter_turns": header.quarter_turns,
        "frame": [frame.number for frame in frames],
        "counts": [np.bincount(frame.sightings.view, minlength=len(views)) for frame in frames],
        "absent": [[view in frame.absent for view in views] for frame in frames],
    }
    for key in ("keypoints", "confidence", "depth", "depth_sigma"):
        opened[key] = np.concatenate([getattr(frame.sightings, key) for frame in frames])
    for key in stored.keys() - CONSTANTS:
        assert_array_equal(opened[key], stored[key])


def test_a_calibration(data):
    path = data / "released/calibration.toml"
    calibration, tables = read_calibration(path), tomllib.loads(path.read_text())
    del tables["metadata"]
    assert not calibration.rig.unknown
    for camera, table in zip(calibration.rig.cameras, tables.values(), strict=True):
        assert (camera.name, camera.fisheye) == (table["name"], table["fisheye"])
        assert list(camera.size) == table["size"]
        assert calibration.entries[camera.name].offset_s == table.get("time_offset", 0)
        assert_array_equal(camera.matrix, table["matrix"])
        assert_array_equal(camera.distortion, table["distortions"])
        assert_array_equal(camera.translation, table["translation"])
        rotation = Rotation.from_rotvec(table["rotation"]).as_matrix()
        assert_allclose(camera.rotation, rotation, atol=1e-12)
