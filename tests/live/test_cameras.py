"""Real streams on loopback, read without the pipeline."""

import traceback
from contextlib import ExitStack, closing

import numpy as np
import pytest
from streams import FPS, NetworkCamera, until

from kinevox import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.live.cameras import Cameras
from kinevox.live.sources import assign

pytestmark = pytest.mark.filterwarnings("ignore:.*is 0.25 times that size")


def grey(level, size=(120, 90)):
    return np.full((size[1], size[0], 3), level, np.uint8)


def levels(arrival):
    """Each view's grey, to the nearest fifty."""
    return [None if p is None else 50 * round(np.mean(p) / 50) for p in arrival.frame.images]


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def watch(room, stack, monkeypatch):
    monkeypatch.setattr("kinevox.live.feed._RETRY_S", 0.1)

    def watch(urls):
        calibration, said = read_calibration(room.calibration), []
        sources = assign(urls, calibration, calibration.rig.names[: len(urls)])
        cameras = Cameras(sources, calibration, None, lambda note, _: said.append(note))
        stack.enter_context(closing(cameras))
        return cameras, cameras.frames(paced=True), said

    return watch


@pytest.mark.parametrize("kinds", [("rtsp", "http"), ("tcp", "udp")])
def test_each_kind_of_stream_is_read_and_a_smaller_one_gets_a_scaled_lens(
    room, stack, watch, kinds, recwarn
):
    served = [
        stack.enter_context(NetworkCamera(k, grey(v)))
        for k, v in zip(kinds, (50, 200), strict=True)
    ]
    cameras, frames, _ = watch([camera.url for camera in served])
    first, second = (until(frames, lambda a: levels(a) == [50, 200]).frame for _ in range(2))
    assert first.number < second.number == pytest.approx(second.time * cameras.fps)
    assert "http" in kinds or cameras.fps == FPS
    pixels = cameras.rig.cameras[1].project(room.truth)
    assert pixels == pytest.approx((room.rig.cameras[1].project(room.truth) + 0.5) / 4 - 0.5)
    assert not [each for each in recwarn if "options" in str(each.message)]


@pytest.mark.parametrize(
    ("kind", "mishap"), [("tcp", "stall"), ("rtsp", "hang_up"), ("http", "hang_up")]
)
def test_the_others_carry_on_while_a_camera_is_out_and_it_is_said_once(stack, watch, kind, mishap):
    steady, shaky = (stack.enter_context(NetworkCamera(k, grey(100))) for k in ("tcp", kind))
    _, frames, said = watch([steady.url, shaky.url])
    setattr(shaky, mishap, True)
    until(frames, lambda _: any("cam1" in note for note in said))
    for _ in range(10):
        until(frames, lambda arrival: levels(arrival) == [100, None])
    shaky.show(grey(200))
    setattr(shaky, mishap, False)
    until(frames, lambda arrival: levels(arrival) == [100, 200])
    assert [note.split(" at ")[0] for note in said if "cam1" in note] == [
        "Camera cam1 is out",
        "Camera cam1 is back",
    ]


def test_time_passes_with_no_camera_and_a_changed_size_is_never_used(stack, watch):
    camera = stack.enter_context(NetworkCamera("http", grey(100)))
    _, frames, said = watch([camera.url])
    numbers = [until(frames, lambda arrival: levels(arrival) == [100]).frame.number]
    camera.show(grey(200, (160, 90)))
    numbers += [until(frames, lambda arrival: levels(arrival) == [None] and said).frame.number]
    assert "has changed from 120x90 to 160x90" in said[0]
    camera.show(grey(50))
    arrival = until(frames, lambda arrival: levels(arrival) != [None])
    assert (levels(arrival), numbers[0] < numbers[1] < arrival.frame.number) == ([50], True)


def test_a_stream_of_another_shape_is_refused(stack, watch):
    camera = stack.enter_context(NetworkCamera("tcp", grey(100, (320, 120))))
    with pytest.raises(KinevoxError, match=f"{camera.url} is 320x120 pixels, but camera cam0 was"):
        watch([camera.url])


def test_a_password_reaches_the_camera_and_no_traceback(stack, watch):
    camera = stack.enter_context(NetworkCamera("http", grey(100), login="admin:hunter2"))
    right, wrong = (camera.url.replace("//", f"//admin:hunter{digit}@") for digit in (2, 3))
    with pytest.raises(
        KinevoxError, match=rf"cam0 .* http://127.0.0.1:{camera.port}: .*401"
    ) as error:
        watch([wrong])
    assert "hunter3" not in "".join(traceback.format_exception(error.value))
    until(watch([right])[1], lambda arrival: levels(arrival) == [100])
