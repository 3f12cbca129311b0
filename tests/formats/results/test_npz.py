import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox import SEGMENT_NAMES
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.result import BODY_COLUMNS, COLUMNS, Metadata, Result
from kinevox.core.rig import Rig
from kinevox.core.skeleton import COCO_JOINTS, JOINT_NAMES
from kinevox.formats.results.npz import read_npz, write_npz


def make_result(rows):
    rng = np.random.default_rng(rows)
    camera = Camera(
        "cámara", (640, 480), np.diag([500.0, 510, 1]), np.eye(3), np.ones(3), rng.random(4), True
    )
    joints = rng.normal(size=(rows, 23, 3)).astype(np.float32)
    joints[:, COCO_JOINTS:] = np.nan
    metadata = Metadata(
        fps=29.97,
        fps_assumed=False,
        rig=Rig((camera,), np.eye(4)[[1, 2, 0, 3]]),
        sources={"cámara": "走/a.mp4"},
        detector="keypoints",
        weights="default",
        settings={"smooth": np.float32(6), "calibration": Path("a.toml")},
        camera_error_px={"cámara": np.nan},
    )
    return Result(
        frame=np.arange(rows) + 300,
        time=np.arange(rows) / 29.97,
        track=np.ones(rows, int),
        joints=joints,
        confidence=rng.random((rows, 23), np.float32),
        views=rng.integers(0, 5, (rows, 23)),
        error_px=rng.random(rows, np.float32),
        processed_frames=np.arange(300, 310),
        metadata=metadata,
        rotations=rng.random((rows, 21, 4), np.float32),
        contact=rng.random((rows, 4), np.float32),
        sigma_m=rng.random((rows, 23), np.float32),
    )


@pytest.fixture
def path(tmp_path):
    write_npz(make_result(3), tmp_path / "result.npz")
    return tmp_path / "result.npz"


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_round_trip(tmp_path, rows):
    result = make_result(rows)
    write_npz(result, tmp_path / "RESULT.NPZ")
    loaded = read_npz(tmp_path / "RESULT.NPZ")
    for key in (*COLUMNS, "processed_frames"):
        np.testing.assert_array_equal(getattr(loaded, key), getattr(result, key))
    ours, theirs = loaded.metadata, result.metadata
    np.testing.assert_equal(vars(ours.rig.cameras[0]), vars(theirs.rig.cameras[0]))
    np.testing.assert_array_equal(ours.rig.to_upright, theirs.rig.to_upright)
    assert (ours.fps, ours.sources) == (theirs.fps, theirs.sources)
    assert ours.settings == {"smooth": 6, "calibration": "a.toml"}
    assert ours.camera_error_px == {"cámara": None}


def test_numpy_alone_reads_it(path):
    with np.load(path) as file:
        arrays = dict(file)
    assert arrays.pop("format_version") == 2
    assert tuple(arrays.pop("segment_names")) == SEGMENT_NAMES
    assert tuple(arrays.pop("joint_names")) == JOINT_NAMES
    assert json.loads(arrays.pop("metadata").item())["cameras"][0]["size"] == [640, 480]
    assert {key: (array.dtype.name, array.shape) for key, array in arrays.items()} == {
        "frame": ("int64", (3,)),
        "time": ("float64", (3,)),
        "track": ("int64", (3,)),
        "joints": ("float32", (3, 23, 3)),
        "confidence": ("float32", (3, 23)),
        "views": ("uint8", (3, 23)),
        "error_px": ("float32", (3,)),
        "rotations": ("float32", (3, 21, 4)),
        "contact": ("float32", (3, 4)),
        "sigma_m": ("float32", (3, 23)),
        "processed_frames": ("int64", (10,)),
    }


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("rows", [0, 3])
def test_format_1_opens_unchanged_and_is_saved_again_whole(tmp_path, rows, mapped):
    old, new = tmp_path / "old.npz", tmp_path / "new.npz"
    write_npz(make_result(rows), old)
    newer = (*BODY_COLUMNS, "segment_names", "format_version")
    stored = {key: array for key, array in np.load(old).items() if key not in newer}
    np.savez(old, **stored, format_version=1)
    result = read_npz(old, mapped=mapped)
    write_npz(result, new)
    again = dict(np.load(new))
    for key, array in stored.items():
        np.testing.assert_array_equal(again[key], array, strict=True)
        if key not in ("joint_names", "metadata"):
            np.testing.assert_array_equal(getattr(result, key), array, strict=True)
    for key in BODY_COLUMNS:
        unknown = np.full((rows, *COLUMNS[key][1]), np.nan, np.float32)
        np.testing.assert_array_equal(getattr(result, key), unknown, strict=True)
        np.testing.assert_array_equal(again[key], unknown, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3.*Upgrade"),
        ({"rotations": np.zeros((2, 21, 4))}, "rotations has the shape"),
        ({"joints": np.zeros((3, 17, 3))}, "joints has the shape"),
        ({"metadata": "{}"}, "'cameras' is missing"),
        ({"track": np.array([{}, {}, {}])}, "not a kinevox result"),
    ],
)
def test_altered_files_are_refused(path, change, message):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | change)
    with pytest.raises(KinevoxError, match=message):
        read_npz(path)


def test_foreign_and_missing_files(path):
    np.savez(path, weights=np.ones(3))
    with pytest.raises(KinevoxError, match="'format_version' is missing"):
        read_npz(path)
    path.write_text("frame,x,y,z")
    with pytest.raises(KinevoxError, match=r"not a \.npz archive"):
        read_npz(path)
    with pytest.raises(KinevoxError, match="cannot be read"):
        read_npz(path.with_name("absent.npz"))


@given(share=st.floats(0, 0.999), cut=st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, share, cut):
    path, result = tmp_path_factory.mktemp("damaged") / "result.npz", make_result(3)
    write_npz(result, path)
    data = path.read_bytes()
    at = int(share * len(data))
    path.write_bytes(data[:at] if cut else data[:at] + b"\xff" + data[at + 1 :])
    try:
        np.testing.assert_array_equal(read_npz(path).joints, result.joints)
    except KinevoxError as error:
        assert "result.npz" in str(error)
