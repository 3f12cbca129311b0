import pytest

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
