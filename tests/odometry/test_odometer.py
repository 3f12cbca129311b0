"""The camera's path from rendered rooms, against its true one."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest
from handheld import camera_at, degrees_apart, render, shaken, turned

from kinevox import Frame, Sightings
from kinevox.core.flow import FlowState
from kinevox.odometry.lone_camera import LoneCamera
from kinevox.odometry.odometer import Shot
from kinevox.odometry.self_calibration import SelfCalibration
from kinevox.storage.serialisation import decode, encode

START = camera_at((0, -4, 1.5))


def followed(images, first=START, *, resumed=False):
    """Each image's flow and camera, as a live run has them."""
    lone, flows, cameras = LoneCamera(), [], []
    for number, image in enumerate(images):
        frame = Frame(number, number / 30, (image,))
        flow, camera = lone.follow(frame, None, Shot(first))
        lone.exclude(frame, Sightings.join([]))
        lone = decode(encode(lone)) if resumed else lone
        flows.append(flow)
        cameras.append(camera or first)
    return flows, cameras


def states(images):
    return [flow.state for flow in followed(images)[0]]


def panned(degrees, count, **lens):
    angles = np.radians(degrees) * (1 - np.cos(np.linspace(0, np.pi, count))) / 2
    return [camera_at((0, -4, 1.5), (4 * np.sin(a), 4 * np.cos(a) - 4, 1), **lens) for a in angles]


def conclusion(flows):
    lens = SelfCalibration(START)
    for flow in flows:
        if flow.state == FlowState.MOVED:
            lens.add(flow.features)
    return lens.conclusion()


def noisy(image, seed, gain=1.0):
    noise = np.random.default_rng(seed).normal(0, 3, image.shape[:2])[..., None]
    return (gain * image + noise).clip(0, 255).astype(np.uint8)


def test_shake_is_followed_and_does_not_drift():
    true = shaken([START] * 60, metres=0)
    _, found = followed(noisy(render(camera), i) for i, camera in enumerate(true))
    assert degrees_apart(found, true).max() < 0.3  # before it is noticed
    assert degrees_apart(found, true)[-20:].max() < 0.03


def test_a_pan_goes_all_the_way_round():
    true = panned(360, 100)
    flows, found = followed(map(render, true))
    assert degrees_apart(found, true).max() < 0.5
    assert found[-1].matrix == pytest.approx(START.matrix, rel=0.01)
    assert conclusion(flows) == ("turns", 1)


@pytest.mark.parametrize("degrees", [25, 45, 90])
def test_a_pan_measures_the_focal_length(degrees):
    true = panned(degrees, 30, degrees_across=degrees)
    model, ratio = conclusion(followed(map(render, true))[0])
    assert model == "turns"
    assert ratio * START.matrix[0, 0] == pytest.approx(true[0].matrix[0, 0], rel=0.06)


def test_distortion_and_a_rolling_shutter_are_no_travel():
    barrel = np.array([-0.04, 0, 0, 0, 0])
    true = [replace(camera, distortion=barrel) for camera in shaken(panned(60, 50), 0.7, 0)]
    rows = np.linspace(0, 0.5, START.size[1])  # of the time between frames
    images = []
    for now, following in pairwise(true):
        step = now.project(now.centre + following.rotation[2]) - now.matrix[:2, 2]
        shifted = np.dstack(np.meshgrid(*map(np.arange, now.size))) + rows[:, None, None] * step
        images.append(cv2.remap(render(now), shifted.astype(np.float32), None, cv2.INTER_LINEAR))
    assert conclusion(followed(images)[0]) == ("turns", pytest.approx(1, abs=0.2))


def test_a_pan_is_followed_across_two_blurred_frames():
    true = panned(30, 20)
    images = [*map(render, true)]
    images[9:11] = [
        cv2.addWeighted(each, 0.02, cv2.blur(each, (25, 9)), 0.98, 0) for each in images[9:11]
    ]
    flows, found = followed(images)
    assert FlowState.CUT not in {flow.state for flow in flows}
    assert degrees_apart(found, true)[-1] < 1  # it turns by 2.4 in each of them


def test_a_zoom_is_no_travel():
    true = [camera_at((0, -4, 1.5), degrees_across=each) for each in np.linspace(67.4, 35, 30)]
    _, found = followed(map(render, true))
    assert found[-1].matrix[0, 0] == pytest.approx(true[-1].matrix[0, 0], rel=0.01)
    assert found[-1].centre == pytest.approx(START.centre)


@pytest.mark.parametrize("step", [(0.035, 0, 0), (0, 0.035, 0), (0.02, -0.03, 0)])
def test_a_walking_camera_travels_by_the_floor(step):
    true = shaken([turned(START, (0, 0, 0), i * np.array(step)) for i in range(60)], 0.5)
    flows, found = followed(map(render, true))
    assert conclusion(flows) == ("travels", 1)
    assert found[-1].centre == pytest.approx(
        true[-1].centre, abs=0.2 * np.linalg.norm(60 * np.array(step))
    )
    assert degrees_apart(found, true)[-1] < 1


def test_a_still_camera_stays_so_through_a_crowd_noise_and_a_change_of_exposure():
    room, crowd = render(START), render(START, seed=1)
    images = [noisy(room, i, gain=1 - 0.01 * i) for i in range(30)]
    for i, image in enumerate(images):
        image[130:] = np.roll(crowd, 3 * i, 1)[130:]
    assert set(states(images)) == {FlowState.STILL}


def test_a_caption_does_not_hold_a_pan_over_faint_walls():
    true = panned(50, 40)
    images = [render(camera, walls=0.2, floor=0.1) for camera in true]
    for image in images:
        cv2.putText(image, "LIVE 12:45", (10, 45), cv2.FONT_HERSHEY_DUPLEX, 1.2, (255,) * 3, 3)
    assert degrees_apart(followed(images)[1], true).max() < 1


def test_blank_walls_are_neither_motion_nor_a_cut():
    images = [noisy(render(camera, walls=0, floor=0), i) for i, camera in enumerate(panned(9, 20))]
    assert set(states(images)[1:]) == {FlowState.LOST}


@pytest.mark.parametrize("shake", [0, 1])
def test_a_cut_is_found_and_a_flash_is_none(shake):
    other = camera_at((4, 0, 1.2))
    images = [*map(render, shaken([START] * 10, shake, 0) + shaken([other] * 5, shake, 0))]
    images[4] = cv2.convertScaleAbs(images[4], alpha=1.3, beta=40)
    assert [i for i, state in enumerate(states(images)) if state == FlowState.CUT] == [10]


@pytest.mark.parametrize("frames", [10, 40])
def test_a_dissolve_is_a_cut_and_dimming_lights_are_none(frames):
    first, other = render(START), render(camera_at((4, 0, 1.2)))
    shares = np.clip(np.arange(-3, frames + 3) / frames, 0, 1)
    dissolve, dimming = (
        states([cv2.addWeighted(first, 1 - share, last, share, 0) for share in shares])
        for last in (other, first // 4)
    )
    assert (dissolve.count(FlowState.CUT), dimming.count(FlowState.CUT)) == (1, 0)


def test_a_black_frame_or_a_hand_over_the_lens_is_no_cut():
    images = [render(START)] * 9
    images[3:6] = [0 * images[0]] * 3
    assert states(images) == [FlowState.STILL] * 3 + [FlowState.LOST] * 3 + [FlowState.STILL] * 3


@pytest.mark.parametrize("size", [(1, 1), (8, 600), (600, 3), (40, 30)])
def test_any_size_of_image_will_do(size):
    images = np.random.default_rng(0).integers(0, 255, (3, size[1], size[0], 3), np.uint8)
    assert FlowState.MOVED not in {f.state for f in followed(images, replace(START, size=size))[0]}


def test_a_checkpoint_in_every_frame_changes_nothing():
    images = [render(turned(START, (0, i, 0), (0.04 * i, 0, 0))) for i in range(25)]
    straight, resumed = (followed(images, resumed=each)[1][-1] for each in (False, True))
    assert straight.centre[0] > 0.5
    assert encode(straight) == encode(resumed)
