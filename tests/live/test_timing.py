import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.live.backlog import Backlog
from kinevox.live.timing import CameraClock, FrameBuffer, FrameSynchroniser, Pace, TimedImage

FPS = 30


def play(arrivals, looks=lambda _: True):
    """The images by frame, as each camera's (time, image) pairs are delivered in order."""
    events = sorted((t, view, item) for view, own in enumerate(arrivals) for t, item in own)
    buffers, synchroniser, frames = [FrameBuffer() for _ in arrivals], FrameSynchroniser(FPS), {}
    for time, view, item in events:
        buffers[view] = FrameBuffer(
            (*buffers[view].images, TimedImage(time, time, item))[-8:], time
        )
        if (
            all(buffer.images for buffer in buffers)
            and looks(time)
            and (paired := synchroniser.next(buffers))
        ):
            frames[paired[0]] = [shot and shot.image for shot in paired[1]]
    return frames


def camera(numbers, late_frames=0.0, fps=FPS):
    return [(100 + number / fps + late_frames / FPS, number) for number in numbers]


@given(st.lists(st.floats(0, 0.3), min_size=2, max_size=5), st.integers(0, 99))
def test_cameras_in_sync_are_paired_image_for_image_despite_jitter(lateness, seed):
    rng = np.random.default_rng(seed)
    arrivals = [
        [(time + rng.uniform(0, 0.1 / FPS), n) for time, n in camera(range(40), late)]
        for late in lateness
    ]
    assert play(arrivals) == {n: [n] * len(lateness) for n in range(40)}


@given(st.lists(st.floats(0, 0.99), min_size=2, max_size=5))
def test_free_running_cameras_lose_no_frames_and_pair_their_nearest(phases):
    frames = play([camera(range(60), phase) for phase in phases])
    assert list(frames) == list(range(len(frames)))
    assert 59 <= len(frames) <= 61
    assert all(np.ptp(np.add(images, phases)) <= 1 for images in list(frames.values())[1:])


def test_cameras_that_run_at_half_their_stated_rate_are_still_paired():
    frames = play([camera(range(30), late, fps=15) for late in (0, 0.9)])
    assert len(frames) >= 29
    assert all(None not in images for images in list(frames.values())[2:])


def test_a_drifting_clock_costs_one_number_and_no_image():
    rng = np.random.default_rng(0)
    frames = play([[(t + rng.uniform(0, 0.003), n) for t, n in camera(range(900), fps=29.97)]])
    assert (len(frames), max(frames)) == (900, 900)


def test_a_busy_loop_gets_the_newest_frame_and_not_the_next():
    frames = play([camera(range(60)), camera(range(60), 0.1)], lambda t: not 100.51 < t < 101.49)
    assert frames == {n: [n, n] for n in [*range(16), *range(44, 60)]}


def loop(steps_s, phases, fps=FPS):
    """Each frame's number, images and delay, for a loop that takes so long over them in turn."""
    cameras = [[TimedImage(t, t, n) for t, n in camera(range(300), p)] for p in phases]
    synchroniser, pace, now, frames = FrameSynchroniser(fps), Pace(fps), 100 + 1 / FPS, []
    while now < cameras[0][-1].time:
        held = [tuple(timed for timed in own if timed.time <= now)[-8:] for own in cameras]
        if paired := synchroniser.next([FrameBuffer(h, h[-1].time) for h in held], pace.slack_s):
            number, images = paired
            frames.append((number, [timed.image for timed in images], now - images[0].time))
            pace.add(step_s := steps_s[len(frames) % len(steps_s)])
            now += step_s
        else:
            now += 0.002
    return [*map(np.array, zip(*frames, strict=True))]


@pytest.mark.parametrize("phases", [(0, 0.1), (0, 0.4, 0.7)])
@pytest.mark.parametrize("fps", [FPS, 15])
def test_a_loop_that_keeps_up_on_average_drops_no_frame_when_it_is_held_up(phases, fps):
    numbers, images, _ = loop([0.027] * 29 + [0.11], phases, fps)
    assert numbers.tolist() == list(range(len(numbers)))
    assert len(numbers) >= 9.8 * fps
    assert np.ptp(images + phases, axis=1).max() <= 1


def test_a_loop_that_is_too_slow_builds_up_no_delay():
    numbers, _, delays_s = loop([0.045], (0, 0.1))
    assert numbers[-1] >= 296
    assert delays_s.max() < 1.2 / FPS


def test_a_long_hold_up_is_not_worked_off():
    _, _, delays_s = loop([0.01] * 99 + [0.5], (0, 0.1))
    assert delays_s.max() < 1.2 / FPS


def test_a_stalled_camera_is_absent_and_holds_the_others_up_only_briefly():
    frames = play([camera(range(60)), camera([*range(20), *range(40, 60)], 0.1)])
    assert all(frames[n] == [n, None] for n in range(22, 40))
    assert all(frames[n] == [n, n] for n in [*range(20), *range(41, 60)])


def test_a_camera_whose_decoder_lags_is_waited_for():
    ahead, behind = (tuple(TimedImage(t, t, n) for t, n in camera(range(stop))) for stop in (8, 3))
    _, shots = FrameSynchroniser(FPS).next(
        [FrameBuffer(ahead, ahead[-1].time), FrameBuffer(behind, ahead[-1].time)]
    )
    assert [shot.image for shot in shots] == [2, 2]


def test_stamps_undo_a_networks_jitter_and_survive_a_restart():
    clock, delays = CameraClock(), np.tile([0.01, 0.07, 0.04, 0.02], 30)
    times = [clock.time(n % 60 / FPS, 50 + n / FPS + delay) for n, delay in enumerate(delays)]
    assert times == pytest.approx(50.01 + np.arange(120) / FPS)


def test_a_camera_that_paused_its_clock_is_soon_back_in_step():
    clock = CameraClock()
    times = [clock.time(n / FPS, n / FPS + 0.5 * (n >= 30)) for n in range(70)]
    assert times[-1] == pytest.approx(69 / FPS + 0.5)


@pytest.mark.parametrize(("gop", "first"), [(1, 996), (10, 990), (250, None), (985, 985)])
def test_a_decoder_that_cannot_keep_up_resumes_at_a_late_key_frame(gop, first):
    backlog = Backlog()
    kept = [backlog.put(n, n / 31, key=n % gop == 0) for n in range(1000)]
    assert (backlog.take()[1] if kept[-1] else None) == first
