"""RTMPose's pre- and post-processing, on stand-in networks of the real ones' signatures."""

import cv2
import numpy as np
import onnx
import pytest

from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.detectors.registry import open_detector

HALPE = [
    *JOINT_NAMES[:17],
    *("head", "neck", "hip"),
    *(f"{side}_{part}" for part in ("big_toe", "small_toe", "heel") for side in ("left", "right")),
]
# Where the stand-in puts each joint, in its input's pixels from the red dot. The joints span
# 178 of the 256 rows, as a well-framed person's do, so the crop holds still from frame to frame.
OFFSETS = np.array([(4 * (joint % 9 - 4), round(joint * 178 / 25) - 89) for joint in range(26)])
BOX_HEIGHT = 160  # in YOLOX's pixels


def save(path, text, **constants):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    onnx.save(model, path)


def save_detector(path):
    """Reports a person at each cell of 32 pixels that is blue, and a car at each green one."""
    base, gain = np.zeros((1, 8400, 85), np.float32), np.zeros((3, 85), np.float32)
    base[..., :5] = 0.5, 0.5, np.log(60 / 32), np.log(BOX_HEIGHT / 32), 1
    gain[:, 5], gain[:, 7] = np.array([1, 0, -1]) / 255, np.array([0, 1, -1]) / 255
    text = """finder (float[1,3,640,640] images) => (float[1,8400,85] output) {
        cells = AveragePool<kernel_shape=[32,32], strides=[32,32]>(images)
        flat = Reshape(cells, shape)
        colours = Transpose<perm=[0,2,1]>(flat)
        coarse = MatMul(colours, gain)
        every = Pad(coarse, pads)
        output = Add(every, base)
    }"""
    pads = np.array([0, 8000, 0, 0, 0, 0])
    save(path, text, base=base, gain=gain, shape=np.array([1, 3, 400]), pads=pads)


def save_estimator(path):
    """Places the joints around the reddest pixel, with a score of 0.8 if that is pure red."""
    text = """reader (float[B,3,256,192] input)
        => (float[B,26,384] simcc_x, float[B,26,512] simcc_y) {
        channel = Gather<axis=1>(input, first)
        scaled = Mul(channel, gain)
        red = Add(scaled, bias)
        columns = ReduceMax<axes=[1], keepdims=0>(red)
        rows = ReduceMax<axes=[2], keepdims=0>(red)
        simcc_x = Gather<axis=1>(columns, across)
        simcc_y = Gather<axis=1>(rows, down)
    }"""
    across, down = (
        np.clip(np.arange(2 * side) // 2 - OFFSETS[:, [axis]], 0, side - 1)
        for axis, side in enumerate((192, 256))
    )
    gain, bias = (np.array(value * 0.8 / 255, np.float32) for value in (58.395, 123.675))
    save(path, text, first=np.array(0), gain=gain, bias=bias, across=across, down=down)


@pytest.fixture
def models(tmp_path, monkeypatch):
    save_detector(tmp_path / "yolox_s.onnx")
    save_estimator(tmp_path / "rtmpose-m-halpe26.onnx")
    monkeypatch.setenv("KINEVOX_MODELS", str(tmp_path))
    return tmp_path


def paint(image, centre, colour, dot=True):
    """A square that fills one of the detector's cells, with a soft red dot in its middle."""
    x, y = centre
    image[y - 32 : y + 32, x - 32 : x + 32] = colour
    if dot:
        rows, columns = np.indices(image.shape[:2])
        glow = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 100)
        image[..., 0] = np.maximum(image[..., 0], glow)


@pytest.mark.parametrize("roll", [0, 90])
def test_only_the_person_is_sighted_with_each_joint_in_its_place(models, level_camera, roll):
    image = np.zeros((768, 1280, 3), np.uint8)
    paint(image, (352, 416), (0, 0, 255))
    paint(image, (736, 416), (0, 255, 0))  # a car
    paint(image, (1120, 416), (0, 0, 255), dot=False)  # a box with nobody in it
    expected = (352, 416) + OFFSETS * 2 * BOX_HEIGHT * 1.25 / 256
    if roll:
        expected = np.column_stack([len(image) - 1 - expected[:, 1], expected[:, 0]])
        image = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
    detector = open_detector("rtmpose", Rig((level_camera(image.shape[1::-1], roll=roll),)))

    for _ in range(2):
        sightings = detector.detect([image], [])
        assert len(sightings) == 1
        order = [HALPE.index(name) for name in JOINT_NAMES]
        assert np.abs(sightings.keypoints[0] - expected[order]).max() < 1.5
        assert sightings.confidence == pytest.approx(0.8, abs=0.02)
        assert np.isnan(sightings.depth).all()


def test_a_file_that_holds_another_network_is_named(models, level_camera):
    save_detector(models / "rtmpose-m-halpe26.onnx")
    with pytest.raises(KinevoxError, match=r"halpe26\.onnx is another network"):
        open_detector("rtmpose", Rig((level_camera((640, 480)),)))
