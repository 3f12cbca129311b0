import os
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.errors import KinevoxError
from kinevox.formats.clock import resample
from kinevox.formats.recording import open_recording


def seen(studio, frames):
    return {frame.number: [studio.number_in(image) for image in frame.images] for frame in frames}


def is_red(pixel):
    return pixel[0] > 200 and pixel[2] < 60


@pytest.mark.parametrize("suffix", ["mp4", "MOV", "mkv", "avi", "mts"])
def test_every_container_gives_the_same_frames_from_any_start(studio, suffix):
    studio.calibration("a")
    studio.video(f"a.{suffix}", 30, Fraction(30000, 1001))
    recording = open_recording(studio.folder)
    assert recording.fps == pytest.approx(29.97, abs=0.01)
    assert (recording.fps_assumed, recording.joints, recording.count()) == (False, None, 30)
    assert seen(studio, recording.frames()) == {n: [n] for n in range(30)}
    for start in (1, 8, 9, 15, 28):
        assert seen(studio, recording.frames(start, start + 2)) == {
            n: [n] for n in (start, start + 1)
        }
    assert not list(recording.frames(40))


def test_images_are_rgb(studio):
    studio.calibration("a", "b")
    studio.video("a.mp4", 1)
    studio.images("b", [0])
    (frame,) = open_recording(studio.folder).frames()
    assert all(image.dtype == np.uint8 and is_red(image[5, 5]) for image in frame.images)


def test_a_bare_stream_has_no_clock(studio):
    studio.calibration("a")
    studio.video("a.h264")
    assert open_recording(studio.folder).fps_assumed
    recording = open_recording(studio.folder, fps=90)
    assert (recording.fps, recording.count()) == (90, None)
    assert seen(studio, recording.frames(4)) == {4: [4], 5: [5]}


def test_different_rates_align_by_time_and_so_do_their_keypoints(studio):
    studio.calibration("a", "b")
    for name, count, fps in [("a", 8, 60), ("b", 3, 30)]:
        studio.video(f"{name}.mp4", count, fps)
        studio.openpose(f"{name}_json", range(count))
    expected = {0: [0, 0], 1: [2, 1], 2: [4, 2], 3: [6, None]}
    frames = list(open_recording(studio.folder).frames(images=True))
    assert seen(studio, frames) == expected
    assert (frames[3].absent, frames[3].time) == ({1}, 0.1)
    assert (frames[2].sightings.keypoints[:, 0, 0] - studio.body[0, 0]).tolist() == [4, 2]


def test_a_dropped_frame_does_not_shift_the_rest(studio):
    studio.calibration("a", "b")
    studio.video("a.mp4", 12, 25)
    studio.video("b.mp4", fps=25, times=[n / 25 for n in range(12) if n != 3])
    frames = list(open_recording(studio.folder).frames())
    assert [frame.number for frame in frames if frame.absent] == [3]
    assert seen(studio, frames)[11] == [11, 10]


@given(st.lists(st.floats(-0.2, 0.2), min_size=2, max_size=30), st.floats(0, 0.5))
def test_an_uneven_clock_leaves_no_holes(jitter, phase):
    moments = [index + phase + offset for index, offset in enumerate(jitter)]
    picked = dict(resample((moment, moment) for moment in moments))
    first = int(moments[0] > 0.5)  # a camera joins at the frame nearest to its first image
    assert list(picked) == list(range(first, first + len(picked)))
    for number, moment in picked.items():
        assert abs(moment - number) == pytest.approx(min(abs(m - number) for m in moments))


def test_a_rotation_tag_is_honoured(studio):
    studio.calibration("a", size=(120, 160))
    studio.video("a.mp4", 1, rotation=-90)  # clockwise, as from a phone held upright
    (frame,) = open_recording(studio.folder).frames()
    assert frame.images[0].shape == (160, 120, 3)
    assert is_red(frame.images[0][5, -5])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_truncated_video_is_used_up_to_its_end(studio, suffix):
    studio.calibration("a", "b")
    studio.video("a.mp4", 30)
    path = studio.video(f"b.{suffix}", 30)
    os.truncate(path, int(path.stat().st_size * 0.7))
    with pytest.warns(UserWarning, match=rf"b\.{suffix} is truncated"):
        frames = list(open_recording(studio.folder).frames())
    assert (len(frames), frames[5].absent, frames[-1].absent) == (30, set(), {1})


def test_closing_early_stops_the_threads(studio):
    studio.calibration("a", "b")
    studio.video("a.mp4", 30)
    studio.images("b", range(30))
    before = set(threading.enumerate())
    frames = open_recording(studio.folder).frames()
    next(frames)
    assert len(set(threading.enumerate()) - before) == 2
    frames.close()
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize(
    ("calibrated", "focal", "centre"),
    [
        ((160, 128), 200, (79.5, 63.5)),
        ((640, 480), 50, (79.5, 59.5)),
        ((640, 496), 50, (79.5, 61.5)),
    ],
    ids=["padded", "scaled", "both"],
)
def test_padding_keeps_the_intrinsics_and_scaling_scales_them(studio, calibrated, focal, centre):
    studio.calibration("a", size=calibrated)
    studio.images("a", [0])
    (camera,) = open_recording(studio.folder).rig.cameras
    assert (camera.size, camera.matrix[0, 0], *camera.matrix[:2, 2]) == ((160, 120), focal, *centre)


@pytest.mark.parametrize(("size", "remedy"), [((120, 160), "Rotate"), ((320, 180), "uncropped")])
def test_any_other_size_is_refused(studio, size, remedy):
    studio.calibration("a", size=size)
    studio.video("a.mp4", 1)
    with pytest.raises(KinevoxError, match=rf"a\.mp4 is 160x120 pixels.*{remedy}"):
        open_recording(studio.folder)


def test_a_size_that_changes_is_refused(studio):
    studio.calibration("a")
    studio.images("a", [0])
    studio.images("a", [1], (80, 60))
    with pytest.raises(KinevoxError, match="from 160x120 to 80x60 pixels at frame 1"):
        list(open_recording(studio.folder).frames())


@pytest.mark.parametrize("name", ["a.mp4", "a/0.jpg"])
@pytest.mark.parametrize("content", [b"", b"not what its name says"])
def test_unreadable_images_are_named(studio, name, content):
    studio.calibration("a")
    studio.path(name).write_bytes(content)
    with pytest.raises(KinevoxError, match=r"\.(mp4|jpg) is not a readable"):
        open_recording(studio.folder)


def test_tags_that_are_not_utf8_do_not_stop_a_video(studio):
    path = studio.video("a.mp4", 2)
    data = path.read_bytes()
    assert b"VideoHandler" in data and b"Lavf" in data  # a tag of the stream, and one of the file
    path.write_bytes(data.replace(b"VideoHandler", b"Vid\xe9oHandler").replace(b"Lavf", b"L\xe4vf"))
    assert seen(studio, open_recording(path).frames()) == {0: [0], 1: [1]}
