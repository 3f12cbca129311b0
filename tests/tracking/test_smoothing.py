import numpy as np
import pytest
from scipy.linalg import block_diag

from kinevox.tracking.smoothing import smooth_points

WELL_SEEN = np.eye(3) / 0.012**2


def smoothed(times, path, cutoff_hz=6, information=WELL_SEEN):
    information = np.broadcast_to(information, (len(times), 1, 3, 3))
    return smooth_points(times, path[:, None], information, cutoff_hz)[:, 0]


@pytest.mark.parametrize("fps", [25, 60, 240])
@pytest.mark.parametrize(("hz", "gain"), [(1, 1.0), (6, 0.5)])
def test_slow_movement_is_kept_and_the_cutoff_is_halved_without_lag(fps, hz, gain):
    times = np.arange(4 * fps) / fps
    path = np.outer(np.sin(2 * np.pi * hz * times), [0.001, 0, 0])
    assert smoothed(times, path)[fps:-fps] == pytest.approx(gain * path[fps:-fps], abs=2e-5)


def test_steady_movement_is_untouched_on_an_uneven_clock():
    times = np.random.default_rng(0).uniform(0.02, 0.06, 50).cumsum()
    path = np.outer(times, [3, -1, 0.5])
    assert smoothed(times, path) == pytest.approx(path, abs=1e-6)


def test_a_punch_keeps_its_reach():
    times = np.arange(60) / 60
    path = np.outer(np.exp(-(((times - 0.5) / 0.08) ** 2)), [0.5, 0, 0])
    assert smoothed(times, path)[:, 0].max() == pytest.approx(0.5, abs=0.025)


def test_one_wild_frame_is_let_go():
    path = np.zeros((30, 3))
    path[15] = 0.15
    assert np.abs(smoothed(np.arange(30) / 30, path)).max() < 0.015


def test_a_poorly_seen_direction_is_smoothed_harder():
    noise = np.random.default_rng(0).normal(0, 0.01, (600, 3))
    left = smoothed(
        np.arange(600) / 30, noise, information=np.diag(np.array([0.012, 0.012, 0.1]) ** -2)
    ).std(0)
    assert left[2] < 0.7 * left[0]


def test_a_cutoff_beyond_the_frame_rate_changes_little():
    path = np.random.default_rng(0).normal(0, 0.2, (20, 3))
    assert smoothed(np.arange(20) / 2, path) == pytest.approx(path, abs=0.002)


def test_the_kernel_solves_the_plain_least_squares_of_small_movements():
    rng, count, fps = np.random.default_rng(0), 12, 30
    path, roots = rng.normal(0, 1e-6, (count, 3)), rng.normal(0, 50, (count, 3, 3))
    information = roots @ roots.transpose(0, 2, 1)
    acceleration = np.kron(np.diff(np.eye(count), 2, axis=0) * fps**2, np.eye(3))
    omega, sure = 2 * fps * np.sin(np.pi * 6 / fps), block_diag(*information)
    matrix = sure + acceleration.T @ acceleration / (0.012 * omega**2) ** 2
    found = smoothed(np.arange(count) / fps, path, information=information[:, None])
    assert found.ravel() == pytest.approx(np.linalg.solve(matrix, sure @ path.ravel()), abs=1e-11)
