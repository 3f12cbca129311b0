"""Broken, random and oversized input gives a message, and no file can run code."""

import os
import pickle
import struct
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
import tool_files as tools
from hypothesis import given
from hypothesis import strategies as st
from studio import ring

from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, JOINT_NAMES
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.recording import open_recording

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")

CAMERAS = [replace(c, distortion=np.array([-0.1, 0.02, 0, 0, 0])) for c in ring(2).cameras]
KEYPOINTS = [*tools.KEYPOINTS, partial(tools.deeplabcut, points=JOINT_NAMES[:COCO_JOINTS])]
TOKENS = [*'[]{}",:;-0e. a<>\n', "null", "NaN", "1e308", "9" * 30, "[]", "{}", "true", '"x"']
junk = st.lists(st.sampled_from(TOKENS), max_size=3).map("".join).map(str.encode) | st.binary(
    max_size=8
)
# Where to cut, as a fraction of the file, how many bytes, and what to put there.
wounds = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 2, 8, 30, 10**6]), junk),
    min_size=1,
    max_size=2,
)


def wound(folder, pick, cuts, spare=()):
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path not in spare)
    path = files[pick % len(files)]
    data = path.read_bytes()
    for share, length, patch in cuts:
        at = int(share * len(data))
        data = data[:at] + patch + data[at + length :]
    path.write_bytes(data)


@pytest.mark.parametrize("write", tools.CALIBRATIONS)
@given(pick=st.integers(0, 1), cuts=wounds)
def test_a_damaged_calibration_gives_valid_cameras_or_names_its_file(new_studio, write, pick, cuts):
    folder = new_studio().folder
    path = write(folder, CAMERAS)
    wound(folder, pick, cuts)
    try:
        rig = read_calibration(path).rig
    except KinevoxError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite(rig.centres).all()
        assert np.isfinite(rig.frustums).all()


@pytest.mark.parametrize("write", KEYPOINTS)
@given(pick=st.integers(0, 1), cuts=wounds)
def test_damaged_keypoints_give_valid_sightings_or_name_their_file(new_studio, write, pick, cuts):
    studio = new_studio()
    people = np.reshape([studio.person("COCO-17", shift) for shift in (0, 30)], (2, 17, 3))
    write(studio.folder, "a", {0: people, 1: people[:1]})
    wound(studio.folder, pick, cuts)
    studio.calibration("a")
    try:
        frames = list(open_recording(studio.folder).frames())
    except KinevoxError as error:
        assert str(studio.folder) in str(error)
    else:
        for frame in frames:
            assert np.isfinite(frame.sightings.keypoints).all()
            assert ((frame.sightings.confidence >= 0) & (frame.sightings.confidence <= 1)).all()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.jpg", "a.png", "timestamps.csv"])
@given(cuts=wounds)
def test_damaged_images_keep_their_size_or_name_their_file(new_studio, name, cuts):
    studio = new_studio()
    path, spare = studio.path(name), []
    if path.suffix in (".jpg", ".png"):
        path.write_bytes(cv2.imencode(path.suffix, studio.image(0))[1])
    elif path.suffix == ".csv":
        path.write_text("sync_index,cam_id,frame_time\n0,0,7.0\n1,0,7.1\n2,0,7.2\n")
        spare = [path := studio.video("cam_0.mp4", 3)]
    else:
        studio.video(name, 3)
    wound(studio.folder, 0, cuts, spare)
    try:
        recording = open_recording(path)
        sizes = {frame.images[0].shape[1::-1] for frame in recording.frames(stop=50)}
    except KinevoxError as error:
        assert str(studio.folder) in str(error)
    else:
        assert sizes <= {recording.rig.cameras[0].size}


@pytest.mark.parametrize(
    "name",
    ["a.toml", "a.json", "a.txt", "a.xcp", "a.yml", "a.pickle", "cameras.bin", "a.csv", "a.mov"],
)
@given(content=st.binary(max_size=200))
def test_random_bytes_are_no_recording(new_studio, name, content):
    path = tools.put(new_studio().path(name), content)
    for attempt in (partial(read_calibration, path), partial(open_recording, path.parent)):
        with pytest.raises(KinevoxError, match="recording"):  # the folder's name
            attempt()


def test_a_pickle_cannot_run_code(studio):
    target = studio.path("made")

    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(target),)

    path = tools.put(studio.path("a.pickle"), pickle.dumps({"intrinsicMat": Maker()}))
    with pytest.raises(KinevoxError, match=r"would run \w+\.mkdir"):
        read_calibration(path)
    assert not target.exists()


def nested(depth):
    value = (0,)
    for _ in range(depth):
        value = (value, value)
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.array([None]), "something other than numbers"),
        (nested(60), "repeats more than arrays"),
        (list(range(9000)), "limit of 5,000 steps"),
    ],
    ids=["objects", "nested", "long"],
)
def test_a_pickle_holds_only_a_few_numbers(studio, value, message):
    path = tools.put(studio.path("a.pickle"), pickle.dumps({"intrinsicMat": value}))
    with pytest.raises(KinevoxError, match=message):
        read_calibration(path)


def test_yaml_cannot_run_code_or_multiply_itself(studio):
    path, target = tools.easymocap(studio.folder, CAMERAS), studio.path("made")
    text = path.read_text()
    tools.put(path, f"{text}extra: !!python/object/apply:os.mkdir ['{target}']\n")
    assert len(read_calibration(path).rig) == 2
    assert not target.exists()
    with pytest.raises(KinevoxError, match="YAML alias"):
        read_calibration(tools.put(path, f"{text}a: &a [1, 1]\nb: [*a, *a]\n"))


@pytest.mark.parametrize("write", [tools.qualisys, tools.vicon])
def test_xml_entities_are_refused(studio, write):
    path = write(studio.folder, CAMERAS)
    body = path.read_text().split("?>")[-1]
    with pytest.raises(KinevoxError, match="DOCTYPE"):
        read_calibration(tools.put(path, f'<!DOCTYPE c [<!ENTITY e "e">]>{body}'))


@pytest.mark.parametrize("write", tools.CALIBRATIONS)
def test_an_oversized_calibration_is_refused(studio, write):
    path = write(studio.folder, CAMERAS)
    os.truncate(path, 501_000_000)  # sparse
    with pytest.raises(KinevoxError, match=r"limit of \d+ MB"):
        read_calibration(path)


@pytest.mark.parametrize("write", KEYPOINTS)
def test_oversized_keypoints_are_refused(studio, write):
    write(studio.folder, "a", {0: np.ones((201, 17, 3))})
    (path,) = (path for path in studio.folder.rglob("*") if path.is_file())
    studio.calibration("a")
    with pytest.raises(KinevoxError, match="limit of 200 people"):
        open_recording(studio.folder)
    os.truncate(path, 10_001_000_000)
    with pytest.raises(KinevoxError, match=r"limit of \d+ MB"):
        open_recording(studio.folder)


def test_too_many_cameras_are_refused(studio):
    names = [f"cam{number}" for number in range(2001)]
    with pytest.raises(KinevoxError, match="limit of 2,000 cameras"):
        read_calibration(studio.calibration(*names))
    studio.calibration(*names[:129])
    for name in names[:129]:
        studio.coco(f"{name}.json", [0])
    with pytest.raises(KinevoxError, match=r"129 cameras, and the limit is 128.*--cameras"):
        open_recording(studio.folder)
    assert len(open_recording(studio.folder, cameras=names[:3]).rig) == 3


def test_a_small_file_that_claims_a_vast_image_is_refused(studio):
    data = bytearray(cv2.imencode(".bmp", studio.image(0))[1])
    struct.pack_into("<ii", data, 18, 60_000, 60_000)
    with pytest.raises(KinevoxError, match=r"limit of 2\^30 pixels"):
        open_recording(tools.put(studio.path("a.bmp"), bytes(data)))
