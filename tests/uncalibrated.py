"""Footage with no calibration, of people who move as they would to make one."""

from dataclasses import replace

import av
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve
from studio import FPS, walk, write_recording

import kinevox
from kinevox.core.skeleton import root
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.training.bodies import rotated
from kinevox.training.faults import Faults

SIZE = (1280, 960)  # of `studio.ring`
ROUGH = Faults(noise_m=0.012, outliers=0.03, mirrored=0.02, missed=0.05, people_hide=True)
SOUND_HZ = 44100


def on_the_spot(frames, size=1.0):
    """(frames, 23, 3): the same step for ever, as on a treadmill."""
    poses = walk(frames, size=size)
    poses[..., :2] -= root(poses)[:, None, :2]
    return poses


def wander(frames, seed, middle=(0, 0), reach=1.0, size=1.0):
    """(frames, 23, 3): someone who strolls about, and never twice in the same way."""
    rng = np.random.default_rng(seed)
    drift = gaussian_filter1d(rng.normal(size=(frames, 4)), 25, axis=0)
    x, y, heading, pace = ((drift - drift.mean(0)) / drift.std(0)).T
    phase = np.cumsum(np.exp(0.3 * pace))
    steps, whole = on_the_spot(int(phase[-1]) + 2, size), phase.astype(int)
    poses = steps[whole] + (phase % 1)[:, None, None] * (steps[whole + 1] - steps[whole])
    place = reach / 1.5 * np.column_stack([x, y, 0 * x]) + [*middle, 0]
    return rotated(poses, 1.5 * heading) + place[:, None]


def write_views(folder, rig, frames, starts=None, lengths=None):
    """Keypoint files of cameras that begin at the frames `starts`. Beside them, `lenses.toml`."""
    starts = starts or [0] * len(rig)
    lengths = lengths or [len(frames) - start for start in starts]
    own = []
    for view, (start, length) in enumerate(zip(starts, lengths, strict=True)):
        for number, frame in enumerate(frames[start : start + length]):
            sightings = frame.sightings[frame.sightings.view == view]
            own.append(replace(frame, number=number, sightings=sightings))
    write_recording(folder, rig, own)
    (folder / "calibration.json").unlink()
    write_calibration(folder.parent / "lenses.toml", rig)
    return folder


def opened(folder, lenses=True):
    known = {"lenses": folder.parent / "lenses.toml"} if lenses else {"image_size": SIZE}
    return kinevox.open_recording(folder, uncalibrated=True, **known)


def room_sound(seconds, seed):
    """Bursts of noise at random times, like speech and steps."""
    rng = np.random.default_rng(seed)
    loudness = np.repeat(rng.random(round(10 * seconds)) ** 6, SOUND_HZ // 10)
    return 0.3 * gaussian_filter1d(rng.normal(size=len(loudness)), 2) * loudness


def microphone(sound, start_s, seconds, seed):
    """What one camera hears: an echo as strong as the sound itself, and noise."""
    rng = np.random.default_rng([seed, 1])  # not the stream of the sound itself
    tail = np.arange(SOUND_HZ // 3)
    room = rng.normal(size=len(tail)) * np.exp(-tail / (0.05 * SOUND_HZ))
    room *= 1 / np.linalg.norm(room)
    room[0] = 1
    heard = fftconvolve(sound, room)[round(start_s * SOUND_HZ) :][: round(seconds * SOUND_HZ)]
    return heard + 0.5 * heard.std() * rng.normal(size=len(heard))


def write_video(path, images, sound=None, fps=FPS, sound_start_s=0.0):
    with av.open(path, "w") as file:
        video = file.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "18"})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        audio = None if sound is None else file.add_stream("aac", SOUND_HZ, layout="stereo")
        for image in images:
            file.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(video.encode())
        if audio:
            both = np.array([sound, sound], np.float32)
            frame = av.AudioFrame.from_ndarray(both, "fltp", "stereo")
            frame.sample_rate, frame.pts = SOUND_HZ, round(sound_start_s * SOUND_HZ)
            file.mux([*audio.encode(frame), *audio.encode()])
