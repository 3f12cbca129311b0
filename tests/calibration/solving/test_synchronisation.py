import numpy as np
import pytest
from studio import FPS, film, ring
from uncalibrated import (
    SIZE,
    SOUND_HZ,
    microphone,
    on_the_spot,
    opened,
    room_sound,
    wander,
    write_video,
    write_views,
)

import kinevox
from kinevox.calibration import solving
from kinevox.calibration.solving.synchronisation import audio_offsets

DARK = [np.zeros((32, 32, 3), np.uint8)] * 3


def offsets_of(folder, sounds, **options):
    for view, sound in enumerate(sounds):
        write_video(folder / f"cam{view}.mp4", DARK, sound, **(options if view == 1 else {}))
    return audio_offsets(kinevox.open_recording(folder, uncalibrated=True))


def test_offsets_through_echo_noise_and_a_track_that_starts_after_its_images(tmp_path):
    sound, starts = room_sound(14, 0), [3.0, 5.217 + 0.4, 0.033]
    sounds = [microphone(sound, start, 8, seed) for seed, start in enumerate(starts)]
    assert offsets_of(tmp_path, sounds, sound_start_s=0.4) == pytest.approx(
        [0, 2.217, -2.967], abs=0.002
    )


def test_silent_missing_and_unrelated_tracks_tell_nothing(tmp_path):
    sound = room_sound(8, 0)
    others = [microphone(room_sound(6, 1), 0, 6, 1), np.zeros(SOUND_HZ), None]
    offsets = offsets_of(
        tmp_path, [*others, microphone(sound, 0, 6, 2), microphone(sound, 1.5, 6, 3)]
    )
    assert np.isnan(offsets[:3]).all() and offsets[4] - offsets[3] == pytest.approx(1.5, abs=0.002)


@pytest.mark.parametrize("kind", ["a loop", "a knock on each camera"])
def test_misleading_sound_tells_nothing(tmp_path, kind):
    rng, loop = np.random.default_rng(0), np.tile(room_sound(1, 0), 8)
    sounds = [microphone(loop, start, 6, seed) for seed, start in enumerate((0, 1.3))]
    if kind != "a loop":
        sounds = 0.002 * rng.normal(size=(2, 6 * SOUND_HZ))
        for sound, start in zip(sounds, (SOUND_HZ, 3 * SOUND_HZ), strict=True):
            sound[start : start + 900] += 0.3 * rng.normal(size=900)
    assert np.isnan(offsets_of(tmp_path, sounds)).all()


@pytest.mark.parametrize(
    ("person", "audio_frames", "clock"),
    [(on_the_spot(150), 42, "sound"), (wander(150, 5), 0, "motion")],
    ids=["sound settles a treadmill", "motion overrules a dubbed track"],
)
def test_sound_and_motion_together(tmp_path, person, audio_frames, clock):
    rig, sound = ring(3), room_sound(6, 0)
    folder = write_views(tmp_path / "take", rig, film(rig, [person]), [0, 42, 0])
    for view, start in enumerate((0, audio_frames, 0)):
        blank = [np.zeros((*SIZE[::-1], 3), np.uint8)]
        write_video(folder / f"cam{view}.mp4", 3 * blank, microphone(sound, start / FPS, 4, view))
    found = solving.calibrate(opened(folder))
    assert FPS * found.offsets[1] == pytest.approx(42, abs=0.2)
    assert found.quality.cameras[1].clock == clock
