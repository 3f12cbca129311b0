"""Slow motion, `--fps` and GoPro's chapters: frames and audio are on the clock of filming."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest

from kinevox.calibration.solving.synchronisation import audio_offsets
from kinevox.formats.recording import open_recording
from kinevox.runner.batch.inputs import takes_among
from kinevox.runner.fingerprint import fingerprint
from kinevox.runner.options import Take

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*By --fps")
NOISE = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)  # two seconds


def film(studio, name, numbers, fps, *, tag=None, sound=None, audio_hz=8000, ticks=None):
    path, options = studio.path(name), {"movflags": "use_metadata_tags"}
    with av.open(str(path), "w", "mov", options=options) as container:
        if tag:
            container.metadata["com.android.capture.fps"] = str(tag)
        video = container.add_stream("libx264", fps, {"preset": "ultrafast"})
        video.codec_context.width, video.codec_context.height = 160, 120
        if sound is not None:
            audio = container.add_stream("pcm_f32le", audio_hz, layout="mono")
            samples = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
            samples.sample_rate, samples.pts = audio_hz, 0
            container.mux([*audio.encode(samples), *audio.encode()])
        for index, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(studio.image(number), "rgb24")
            frame.pts, frame.time_base = ticks[index] if ticks else index, 1 / Fraction(fps)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def seen(studio, recording, *span):
    return {f.number: [*map(studio.number_in, f.images)] for f in recording.frames(*span)}


@pytest.mark.parametrize(
    ("stored", "tag", "filmed"),
    [
        (15, 60, 60),
        (30, "240.000000", 240),
        (Fraction(30000, 1001), 120, 119.88),
        (30, 2, 2),  # a time lapse
        (240, 240, 240),
        (Fraction(30000, 1001), 30, 29.97),
        (24, 30, 24),
        *[(30, tag, 30) for tag in ("0", "-1", "nan", "inf", "fast")],
    ],
)
def test_androids_capture_rate(studio, stored, tag, filmed):
    recording = open_recording(film(studio, "a.mp4", range(12), stored, tag=tag))
    assert (recording.fps, recording.count()) == (pytest.approx(filmed, abs=0.01), 12)
    assert seen(studio, recording) == {n: [n] for n in range(12)}
    assert seen(studio, recording, 9, 10) == {9: [9]}


def test_a_variable_rate_that_reaches_its_tag_is_in_real_time(studio):
    ticks = [*range(4), *range(4, 48, 4)]
    recording = open_recording(film(studio, "a.mp4", range(15), 120, tag=120, ticks=ticks))
    assert recording.image_sources[0].times()[-1] == pytest.approx(44 / 120)


def test_half_an_ordinary_rate_with_audio_may_be_dim_light(studio):
    path = film(studio, "a.mp4", range(6), 30, tag=60, sound=NOISE[:1600])
    with pytest.warns(UserWarning, match="give --fps 60"):
        assert open_recording(path).fps == 30


@pytest.mark.parametrize(("captured", "fps"), [("100p", 100), ("25.00p", 25)])
def test_sonys_capture_rate(studio, captured, fps):
    studio.path("C0001M01.XML").write_text(f'<VideoFrame captureFps="{captured}" formatFps="25p"/>')
    assert open_recording(film(studio, "C0001.MP4", range(3), 25)).fps == fps


@pytest.mark.parametrize("audio_hz", [2000, 8000], ids=["slowed sound", "real-time sound"])
@pytest.mark.parametrize(("tag", "fps"), [(20, None), (None, 20)])
def test_slow_motion_is_synchronised_by_its_audio(studio, tag, fps, audio_hz):
    studio.calibration("a", "b")
    film(studio, "a.mp4", range(30), 20, sound=NOISE[:12_000])
    film(studio, "b.mp4", range(30), 5, tag=tag, sound=NOISE[2400:14_400], audio_hz=audio_hz)
    offsets = audio_offsets(open_recording(studio.folder, fps=fps))
    assert offsets[1] - offsets[0] == pytest.approx(0.3, abs=0.002)


@pytest.mark.parametrize("stored", [(15, 15), (15, 60), (15, 30), (120, 120)])
def test_fps_overrides_every_videos_clock_and_its_keypoints(studio, stored):
    studio.calibration("a", "b")
    for name, fps in zip("ab", stored, strict=True):
        studio.video(f"{name}.mp4", 8, fps)
        studio.openpose(f"{name}_json", range(8))
    with pytest.warns(UserWarning, match="By --fps, it is taken to be 60"):
        frames = list(open_recording(studio.folder, fps=60).frames(images=True))
    assert [[*map(studio.number_in, f.images)] for f in frames] == [[n, n] for n in range(8)]
    assert frames[6].time == 0.1
    assert (frames[6].sightings.keypoints[:, 0, 0] - studio.body[0, 0]).tolist() == [6, 6]


def test_fps_leaves_rates_that_really_differ_and_a_rounded_one(studio):
    studio.calibration("a", "b")
    studio.video("a.mp4", 8, Fraction(60000, 1001))
    studio.video("b.mp4", 4, Fraction(30000, 1001))
    recording = open_recording(studio.folder, fps=30)
    assert recording.fps == 30000 / 1001
    assert seen(studio, recording) == {n: [2 * n, n] for n in range(4)}


def gopro(studio, names, fps=20):
    """Chapters of ten frames each."""
    return [
        film(studio, name, range(10 * at, 10 * at + 10), fps, sound=NOISE[4000 * at :][:4100])
        for at, name in enumerate(names)
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["GX010123.MP4", "GX020123.MP4", "GX030123.MP4"],
        ["left_gh010123.mp4", "left_gh020123.mp4", "left_gh030123.mp4"],
        ["GOPR0123.MP4", "GP010123.MP4", "GP020123.MP4"],
    ],
)
def test_chapters_are_one_video(studio, names):
    files = gopro(studio, names)
    for recording in (open_recording(files[0]), open_recording(studio.folder, uncalibrated=True)):
        assert (recording.count(), recording.files) == (30, files)
        assert seen(studio, recording) == {n: [n] for n in range(30)}
        for start in (9, 10, 11, 25):
            assert seen(studio, recording, start, start + 2) == {n: [n] for n in (start, start + 1)}
    assert recording.image_sources[0].times() == pytest.approx(np.arange(30) / 20)
    assert recording.image_sources[0].audio(60).samples == pytest.approx(NOISE[:12_100])
    assert seen(studio, open_recording(files[1])) == {n: [n + 10] for n in range(10)}
    assert takes_among(files, None, []) == files[:1]


@pytest.mark.parametrize("homes", [("", ""), ("a/", "b/"), ("videos/a/", "videos/b/")])
def test_several_cameras_with_chapters(studio, homes):
    first = gopro(studio, [f"{homes[0]}GX0{n}0123.MP4" for n in (1, 2)])
    second = gopro(studio, [f"{homes[1]}GX0{n}0456.MP4" for n in (1, 2)])
    names = ("a", "b") if homes[0] else ("GX010123", "GX010456")
    assert open_recording(studio.folder, uncalibrated=True).rig.names == names
    studio.calibration(*names)
    recording = open_recording(studio.folder)
    assert seen(studio, recording) == {n: [n, n] for n in range(20)}
    alone = open_recording(studio.folder, cameras=names[:1])
    assert {*first, *second} == {*alone.videos}  # which no output may replace
    before = fingerprint(recording, Take.of())
    os.utime(first[1], (0, 0))
    assert fingerprint(recording, Take.of()) != before


@pytest.mark.parametrize(("size", "cause"), [(None, "is missing"), (500, "ends before that")])
def test_a_lost_chapter_ends_the_video(studio, size, cause):
    files = gopro(studio, [f"GX0{n}0123.MP4" for n in (1, 2, 3)])
    os.truncate(files[1], size) if size else files[1].unlink()
    with pytest.warns(UserWarning, match=cause):
        assert open_recording(studio.folder, uncalibrated=True).count() == 10
