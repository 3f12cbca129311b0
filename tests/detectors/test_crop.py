import av
import cv2
import numpy as np
import pytest

from kinevox.core.image import Presentation
from kinevox.detectors.crop import Crop, upward
from kinevox.formats.video.conversion import Decoded


@pytest.mark.parametrize("up", [(0, -40), (70, 30), (-300, 400)])
def test_every_pixel_of_a_cut_comes_from_where_to_image_says(up):
    ramps = np.dstack([*np.meshgrid(np.arange(2000), np.arange(2000)), np.zeros((2000, 2000))])
    window = np.clip(ramps - 900, 0, 255).astype(np.uint8)
    crop, size = Crop(0, np.array([1020.0, 1030.0]), np.array(up, float)), (48, 64)
    expected = crop.to_image(np.dstack(np.meshgrid(*map(np.arange, size))), size) - 900
    on_ramp = ((expected > 20) & (expected < 235)).all(-1)
    assert np.abs(crop.cut([window], size)[..., :2] - expected)[on_ramp].max() < 1


def test_fine_stripes_are_averaged_when_shrunk_a_lot():
    stripes = np.zeros((1024, 1024, 3), np.uint8)
    stripes[:, np.arange(1024) % 8 < 4] = 200
    cut = Crop(0, np.array([512.0, 512.0]), np.array([0.0, -256.0])).cut([stripes], (32, 32))
    assert np.abs(cut.astype(int) - 100).max() < 40  # single samples would be 0 or 200


def test_a_polygon_is_masked_where_it_lies_in_the_image():
    square = np.array([[500.0, 500], [700, 500], [700, 700], [500, 700]])
    crop = Crop(0, np.array([500.0, 500.0]), np.array([200.0, -300.0]), (square,))
    cut = crop.cut([np.zeros((1000, 1000, 3), np.uint8)], (64, 64))
    painted = crop.to_image(np.argwhere(cut[..., 0])[:, ::-1], (64, 64))
    assert painted.mean(0) == pytest.approx([600, 600], abs=6)
    assert crop.occludes(np.array([[600.0, 600], [400, 600]])).tolist() == [True, False]


@pytest.mark.parametrize(("roll", "up"), [(0, (0, -1)), (90, (1, 0)), (180, (0, 1))])
def test_up_follows_the_cameras_roll(level_camera, roll, up):
    camera = level_camera((640, 480), roll=roll)
    assert upward(camera, np.array([100.0, 300.0])) == pytest.approx(up, abs=1e-6)


@pytest.mark.parametrize(
    ("pixels", "colorspace", "quarter_turns"),
    [
        ("yuv420p", 2, 0),
        ("yuv420p", 1, 1),  # BT.709
        ("yuvj420p", 2, 2),
        ("yuv422p", 2, -1),
        ("yuvj444p", 1, 1),
        ("yuv420p10le", 2, 1),
        ("nv12", 2, 0),
    ],
)
def test_a_cut_from_a_decoders_planes_is_that_from_its_rgb(pixels, colorspace, quarter_turns):
    blots = np.random.default_rng(0).integers(30, 225, (6, 10, 3), np.uint8)
    frame = av.VideoFrame.from_ndarray(cv2.resize(blots, (322, 186)), "rgb24")
    frame = frame.reformat(format=pixels)
    frame.colorspace = colorspace
    rgb = np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns))
    image = Decoded(frame, Presentation(quarter_turns)).image()
    assert (image.shape, image.dtype) == (rgb.shape, rgb.dtype)
    assert np.array_equal(np.asarray(image), rgb)
    crop = Crop(0, np.array([120.0, 130.0]), np.array([30.0, -90.0]))  # partly outside
    ours, theirs = (crop.cut([each], (48, 64), 114).astype(int) for each in (image, rgb))
    assert np.abs(ours - theirs).mean() < 1.5
    greys = (crop.cut_grey([each], 32).ravel() for each in (image, rgb))
    assert np.corrcoef(*greys)[0, 1] > 0.98
