import os

import pytest
from results import result_of
from studio import FPS, walk

from kinevox.core.errors import KinevoxError
from kinevox.formats.exports.origin import find_recording
from kinevox.formats.recording import open_recording


def own_numbers(studio, frame):
    """Which of its own frames each of two cameras gave."""
    if frame.sightings is None:
        return [studio.number_in(image) for image in frame.images]
    shifts = frame.sightings.keypoints[:, 0, 0] - studio.body[0, 0]
    return list(map(dict(zip(frame.sightings.view, shifts, strict=True)).get, range(2)))


@pytest.mark.parametrize("kind", ["video", "images", "keypoints"])
@pytest.mark.parametrize(("offset_frames", "shift"), [(3, 3), (2.7, 3), (-2.2, -2)])
def test_a_camera_that_started_at_another_time(studio, kind, offset_frames, shift):
    studio.calibration("a", "b")
    for name in "ab":
        if kind == "video":
            studio.video(f"{name}.mp4", 12, 25)
        else:
            (studio.images if kind == "images" else studio.openpose)(name, range(12))
    recording = open_recording(studio.folder, fps=25, offsets={"b": offset_frames / 25})
    assert recording.offsets == (0, offset_frames / 25)
    expected = {
        number: [own if own in range(12) else None for own in (number, number - shift)]
        for number in range(12 + max(shift, 0))
    }
    assert {f.number: own_numbers(studio, f) for f in recording.frames()} == expected
    assert [own_numbers(studio, f) for f in recording.frames(9, 10)] == [expected[9]]
    assert recording.count() == len(expected)


def test_a_variable_rate_is_aligned_by_time_and_so_are_its_keypoints(studio):
    studio.calibration("a", "b")
    moments = [0, 1, 2, 4, 6, 8, 9, 10, 11, 12, 13, 14, 15]  # the phone slowed down in dim light
    studio.video("a.mp4", 16, 25)
    studio.video("b.mp4", fps=25, times=[moment / 25 for moment in moments])
    expected = [[n, moments.index(n) if n in moments else None] for n in range(16)]
    assert [own_numbers(studio, f) for f in open_recording(studio.folder).frames()] == expected
    studio.openpose("a_json", range(16))
    studio.openpose("b_json", range(len(moments)))
    assert [own_numbers(studio, f) for f in open_recording(studio.folder).frames()] == expected


def test_an_offset_in_the_calibration_keeps_an_empty_room_apart_from_no_data(studio):
    path = studio.calibration("a", "b")
    path.write_text(path.read_text().replace('name = "b"', 'name = "b"\ntime_offset = 0.2'))
    studio.coco("a.json", range(8))
    studio.coco("b.json", [0, 4])
    frames = list(open_recording(studio.folder, fps=10).frames())
    assert [frame.number for frame in frames if 1 in frame.sightings.view] == [2, 6]
    assert [frame.number for frame in frames if frame.absent] == [0, 1, 7]


def test_an_offset_that_the_run_set_to_zero_is_zero_in_its_preview(studio):
    path = studio.calibration("cam0", "cam1")
    path.write_text(path.read_text().replace('name = "cam1"', 'name = "cam1"\ntime_offset = 0.2'))
    files = {name: str(studio.video(f"{name}.mp4", fps=FPS)) for name in ("cam0", "cam1")}
    settings = {"time_offsets": dict.fromkeys(files, 0.0)}
    result = result_of([walk(2)], sources=files, settings=settings)
    assert find_recording(result).offsets == (0, 0)


def test_an_empty_room_at_the_start_keeps_its_frames(studio):
    studio.calibration("a")
    studio.openpose("a", range(60), [])
    studio.openpose("a", [60])
    frames = list(open_recording(studio.folder).frames())
    assert [len(frame.sightings) for frame in frames] == [0] * 60 + [1]
    assert frames[-1].time == 2


def test_an_mp4_that_lost_its_index_is_left_out(studio):
    studio.calibration("a", "b")
    studio.video("a.mp4", 12)
    path = studio.video("b.mov", 12)  # its index comes last
    os.truncate(path, path.stat().st_size // 2)
    with pytest.warns(UserWarning, match=r"b\.mov is truncated before its index.*left out"):
        recording = open_recording(studio.folder)
    assert (recording.rig.names, recording.count()) == (("a",), 12)
    with pytest.raises(KinevoxError, match="is truncated before its index"):
        open_recording(path)
