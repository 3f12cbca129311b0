"""Walks, runs, squats and jumps whose events and lengths are known exactly, at 30 fps."""

import numpy as np
from studio import FPS, walk

from kinevox.core.skeleton import ANKLES, HIPS, KNEES, LEFT_FOOT, RIGHT_FOOT, root

STANDING = walk(1, speed=0)[0]  # facing +y
STANDING[:, 1] -= STANDING[ANKLES, 1].mean()
LEG_M = 0.83
FEET = [[ANKLES[0], *LEFT_FOOT], [ANKLES[1], *RIGHT_FOOT]]
STEP_WIDTH_M = 0.21


def posed(hips, feet):
    """(T, 23, 3) from the shifts of the hips (T, 3) and feet (T, 2, 3). The knees bend to fit."""
    joints = STANDING + hips[:, None]
    for side in range(2):
        joints[:, FEET[side]] = STANDING[FEET[side]] + feet[:, side, None]
    leg = joints[:, HIPS] - joints[:, ANKLES]
    length = np.linalg.norm(leg, axis=-1, keepdims=True)
    bend = np.sqrt(np.maximum(LEG_M**2 - length**2, 0)) / 2
    joints[:, KNEES] = joints[:, ANKLES] + leg / 2 + bend * np.cross(leg / length, [1, 0, 0])
    return joints


def stepping(seconds, stride_s=1.1, stride_m=1.3, stance=0.62, limp_m=0.0, belt=0.0):
    """The left foot strikes 0.3 of a stride in, and the right 0.8. `limp_m` moves the left."""
    time = np.arange(round(seconds * FPS)) / FPS
    stride, phase = np.divmod(time[:, None] / stride_s - [0.3, 0.8], 1)
    swing = np.clip((phase - stance) / (1 - stance), 0, 1)
    ahead = stride_m * (stride + swing + stance / 2 + [0.3, 0.8]) + [limp_m, 0]
    ahead -= stride_m * np.sin(2 * np.pi * swing) / (4 * np.pi)
    feet = np.stack([0 * swing, ahead, 0.15 * np.sin(np.pi * swing)], -1)
    hips = np.outer(time, [0, stride_m / stride_s, 0]) - [0, 0, 0.05]
    return posed(hips, feet) - np.outer(time, [0, belt, 0])[:, None]


def turned(joints, degrees):
    """Each frame about the vertical through its hips."""
    about, angle = root(joints)[:, None], np.radians(degrees)[:, None]
    flat = ((joints - about) @ [1, 1j, 0]) * np.exp(1j * angle)
    return np.stack([flat.real, flat.imag, (joints - about)[..., 2]], -1) + about


def squatting(depths, back_m=0.1):
    """Two seconds for each, down and up. The hips also go back."""
    share = np.sin(np.pi * np.arange(2 * FPS) / (2 * FPS)) ** 2
    hips = np.vstack([np.outer(share, [0, -back_m, -depth]) for depth in depths])
    return posed(hips, np.zeros((len(hips), 2, 3)))


def jumping(height_m):
    """A crouch, and then take-off at one second."""
    time, speed = np.arange(3 * FPS) / FPS - 1, np.sqrt(2 * 9.81 * height_m)
    flight = np.maximum(speed * time - 9.81 * time**2 / 2, 0)
    crouch = 0.25 * np.sin(2 * np.pi * time) ** 2 * (abs(time + 0.25) < 0.25)
    up = np.array([0, 0, 1])
    return posed(np.outer(flight - crouch, up), np.outer(flight, up)[:, None].repeat(2, 1))
