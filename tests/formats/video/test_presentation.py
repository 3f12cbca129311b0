"""Display matrices, pixel aspect ratios and colour: video comes out as a player shows it."""

import struct
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import product
from threading import Condition

import av
import cv2
import numpy as np
import pytest
import tool_files as tools
from studio import walk

from kinevox.core.camera import aimed_camera
from kinevox.core.frame import Frame
from kinevox.core.skeleton import COCO_JOINTS
from kinevox.detectors.crop import Crop
from kinevox.display.backdrop import backdrop
from kinevox.formats.recording import open_recording
from kinevox.formats.video.images import read_image
from kinevox.live.connecting import Mode
from kinevox.live.feed import Feed
from kinevox.live.sources import CameraSource

SCENE = cv2.resize(np.random.default_rng(0).integers(40, 190, (4, 6, 3), np.uint8), (192, 96))
CAMERA = replace(
    aimed_camera("cam_0", np.array([0.4, -6, 1.5]), np.array([0, 0, 1.0]), 0.6, (192, 96)),
    matrix=np.array([[200, 0, 91], [0, 204, 50], [0, 0, 1.0]]),
)
PERSON = walk(1)[0, :COCO_JOINTS]


def write(path, frame, *, turns=0, hflip=False, aspect=None, **tags):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"qp": "0", "tune": "zerolatency"})
        context = stream.codec_context
        context.width, context.height = frame.width, frame.height
        context.pix_fmt = frame.format.name
        if aspect:
            context.sample_aspect_ratio = aspect
        for name, value in tags.items():
            setattr(context, name, value)
            setattr(frame, name, value)
        if turns or hflip:
            stream.set_display_rotation(90 * turns, hflip)
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def yuv(rgb):
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24").reformat(format="yuv420p")


def assert_shows(path, truth, levels=3):
    """The whole image, a network's crop and a preview each take their own way to the pixels."""
    (frame,) = open_recording(path).frames()
    assert frame.images[0].shape == truth.shape
    crop = Crop(0, np.array([40.0, 45.0]), np.array([20.0, -50.0]))  # partly outside
    size = truth.shape[1] // 2, truth.shape[0] // 2
    for view in (
        lambda images: np.asarray(images[0]),
        lambda images: crop.cut(images, (48, 64), 114),
        lambda images: backdrop(Frame(0, 0, images), 0, CAMERA, size),
    ):
        assert np.abs(view(frame.images).astype(int) - view((truth,))).mean() < levels
    greys = (crop.cut_grey(images, 32).ravel() for images in (frame.images, (truth,)))
    assert np.corrcoef(*greys)[0, 1] > 0.95


@pytest.mark.parametrize("aspect", [1, Fraction(4, 3), Fraction(2, 3)])
@pytest.mark.parametrize(("turns", "hflip"), [*product(range(4), (False, True))])
def test_every_orientation_with_any_pixel_aspect(tmp_path, turns, hflip, aspect):
    stored = np.rot90(SCENE[:, ::-1] if hflip else SCENE, -turns)
    stored = cv2.resize(stored, (int(stored.shape[1] / aspect), stored.shape[0]))
    path = write(tmp_path / "a.mp4", yuv(stored), turns=turns, hflip=hflip, aspect=aspect)
    assert_shows(path, SCENE)


@pytest.mark.parametrize("name", ["a.mkv", "a.mts", "a.h264"])
def test_a_pixel_aspect_in_other_containers_and_in_a_bare_stream(tmp_path, name):
    stored = yuv(cv2.resize(SCENE, (144, 96)))
    assert_shows(write(tmp_path / name, stored, aspect=Fraction(4, 3)), SCENE)


def test_the_containers_pixel_aspect_wins_over_the_streams(tmp_path):
    path = write(tmp_path / "a.mp4", yuv(cv2.resize(SCENE, (96, 96))), aspect=Fraction(4, 3))
    stated, edited = (b"pasp" + struct.pack(">II", *ratio) for ratio in [(4, 3), (2, 1)])
    path.write_bytes(path.read_bytes().replace(stated, edited))
    assert_shows(path, SCENE)


@pytest.mark.parametrize("detected", [False, True])
@pytest.mark.parametrize("calibrated", ["displayed", "displayed, doubled", "stored", "rotated"])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_calibration_at_the_stored_or_the_displayed_size(tmp_path, turns, calibrated, detected):
    sensor = CAMERA.rotated(-turns)
    stored = sensor.resized((sensor.size[0] * 3 // 4, sensor.size[1]), 3 / 4, 1)
    cameras = {
        "displayed": CAMERA,
        "displayed, doubled": CAMERA.resized((384, 192), 2, 2),
        "stored": stored,
        "rotated": stored.rotated(turns),
    }
    tools.pose2sim(tmp_path, [cameras[calibrated]])
    frame = yuv(cv2.resize(SCENE, stored.size))
    write(tmp_path / "cam_0.mp4", frame, turns=turns, aspect=Fraction(4, 3))
    if detected:  # as through OpenCV, which rotates and does not stretch
        pixels = stored.rotated(turns).project(PERSON)
        tools.coco(tmp_path, "cam_0", {0: [np.column_stack([pixels, np.ones(17)])]})
    recording = open_recording(tmp_path)
    (camera,) = recording.rig.cameras
    assert camera.size == CAMERA.size
    np.testing.assert_allclose(camera.project(PERSON), CAMERA.project(PERSON), atol=1e-3)
    if detected:
        seen = next(recording.frames()).sightings.keypoints[0, :COCO_JOINTS]
        np.testing.assert_allclose(seen, CAMERA.project(PERSON), atol=1e-3)


def test_normalised_keypoints_of_anamorphic_video_are_in_displayed_pixels(studio):
    tools.pose2sim(studio.path("cam_0.mp4").parent, [CAMERA])
    write(studio.path("cam_0.mp4"), yuv(cv2.resize(SCENE, (144, 96))), aspect=Fraction(4, 3))
    people = np.reshape(studio.person("MediaPipe"), (1, -1, 3)) / [*CAMERA.size, 1]
    tools.openpose(studio.folder, "cam_0", {0: people})
    recording = open_recording(studio.folder)
    keypoints = next(recording.frames()).sightings.keypoints[0]
    np.testing.assert_allclose(keypoints[recording.joints], studio.body[recording.joints], atol=0.5)


@pytest.mark.parametrize(
    ("tag", "turns", "mirrored"),
    [(1, 0, 0), (2, 0, 1), (3, 2, 0), (4, 2, 1), (5, 1, 1), (6, 1, 0), (7, 3, 1), (8, 3, 0)],
)
def test_every_exif_orientation(tmp_path, tag, turns, mirrored):
    stored = np.rot90(SCENE[:, ::-1] if mirrored else SCENE, turns)
    jpeg = cv2.imencode(".jpg", stored[..., ::-1])[1].tobytes()
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, tag, 0, 0)
    segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    (tmp_path / "a.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
    assert np.abs(read_image(tmp_path / "a.jpg").astype(int) - SCENE).mean() < 3


# Red's and blue's weights in luma, by the matrix's number in ITU-T H.273.
WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}


def coded(signal, matrix, bits, full):
    """R'G'B' from 0 to 1 as a frame, by the standards' equations."""
    red, blue = WEIGHTS[matrix]
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = (signal[..., 2] - luma) / (2 - 2 * blue), (signal[..., 0] - luma) / (2 - 2 * red)
    step, top = 2 ** (bits - 8), 2**bits - 1
    levels = [luma * top if full else (16 + 219 * luma) * step]
    levels += [128 * step + each * (top if full else 224 * step) for each in chroma]
    frame = av.VideoFrame(*signal.shape[1::-1], "yuv444p" if bits == 8 else "yuv444p10le")
    for plane, own in zip(frame.planes, levels, strict=True):
        rows = np.frombuffer(plane, np.uint8 if bits == 8 else "<u2").reshape(plane.height, -1)
        rows[:, : plane.width] = own.round()
    return frame


@pytest.mark.parametrize(("matrix", "bits", "full"), [*product(WEIGHTS, (8, 10), (False, True))])
def test_the_colour_matrix_and_range(tmp_path, matrix, bits, full):
    frame = coded(SCENE / 255, matrix, bits, full)
    path = write(tmp_path / "a.mp4", frame, colorspace=matrix, color_range=1 + full)
    assert_shows(path, SCENE, levels=1.5)


def hlg(nits):
    shown = nits / 1000
    scene = shown * (shown @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 1.2 - 1)
    high = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), high)


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def write_hdr(path, nits, transfer, curve, bits=10, full=False):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer, "color_range": 1 + full}
    return write(path, coded(curve(nits), 9, bits, full), **tags)


@pytest.mark.parametrize(("bits", "full"), [(10, False), (10, True), (8, False)])
@pytest.mark.parametrize(("transfer", "curve"), [(18, hlg), (16, pq)])
def test_hdr_is_tone_mapped_to_what_sdr_would_show(tmp_path, transfer, curve, bits, full):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (SCENE / 255) ** 2.4 @ np.transpose(to_bt2020)
    path = write_hdr(tmp_path / "a.mp4", nits, transfer, curve, bits, full)
    assert_shows(path, SCENE, levels=2)


@pytest.mark.parametrize(("transfer", "curve"), [(18, hlg), (16, pq)])
def test_highlights_stay_apart(tmp_path, transfer, curve):
    nits = np.broadcast_to(np.repeat([1e-6, 203, 400, 1000], 16)[:, None], (16, 64, 3))
    (frame,) = open_recording(write_hdr(tmp_path / "a.mp4", nits, transfer, curve)).frames()
    black, white, brighter, peak = frame.images[0][8, 8::16, 1]
    assert black < 3 and 225 < white < brighter < peak < 255


def test_a_live_stream_is_shown_as_a_file_is(tmp_path):
    stored = cv2.resize(np.rot90(SCENE[:, ::-1], -1), (72, 192))
    path = write(tmp_path / "a.mp4", yuv(stored), turns=1, hflip=True, aspect=Fraction(4, 3))
    changed = Condition()
    with (
        closing(Feed(CameraSource("stream", str(path), "a"), Mode((0, 0), 30), changed)) as feed,
        changed,
    ):
        assert changed.wait_for(lambda: feed.buffer.images, 20)
    assert np.abs(np.asarray(feed.buffer.images[0].image.image(), int) - SCENE).mean() < 3
