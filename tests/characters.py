"""Rigged characters with known truth, and someone for them to follow."""

import json
import struct
from dataclasses import dataclass, replace

import numpy as np
from results import Body, dancer, result_with
from scipy.spatial.transform import Rotation
from studio import FPS

from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import CONTACTS, COORDINATE_NAMES
from kinevox.core.skeleton import SEGMENTS
from kinevox.formats.exports.humanoid import HUMANOID

# A stocky figure's left side in a T, which faces +Z: each bone from its parent.
OFFSETS = {
    "pelvis": (0, 0.66, -0.03),
    "lumbar": (0, 0.08, 0),
    "thorax": (0, 0.15, 0),
    "neck": (0, 0.3, 0),
    "head": (0, 0.06, 0.01),
    "clavicle": (0.05, 0.25, 0),
    "upper_arm": (0.2, 0, 0),
    "forearm": (0.35, 0, 0),
    "hand": (0.2, 0, 0),
    "thigh": (0.15, -0.04, 0.03),
    "shank": (0, -0.22, 0),
    "foot": (0, -0.3, 0),
    "toes": (0, -0.08, 0.2),
    **{f"thumb_{n}": (0.02, 0, 0.02) for n in "123"},
    **{
        f"{finger}_{n}": (0.03, 0, 0)
        for finger in ("index", "middle", "ring", "little")
        for n in "23"
    },
    **{f"{f}_1": (0.1, 0, z / 50) for z, f in enumerate(("little", "ring", "middle", "index"), -2)},
}
SOLE = np.array([[0, -0.1, -0.2 * 0.03 / 0.135], [0, -0.1, 0.2]])  # heel and ball, from the ankle
# Of the left side, as rotation vectors.
A_POSE = {"upper_arm": (0, 0, -0.8), "forearm": (0, -0.6, 0), "hand": (0.4, 0, 0.1)}
A_POSE |= {"index_2": (0, 0, -0.5), "thigh": (0, 0, 0.1), "foot": (0, 0, -0.1)}
PAYLOAD = bytes(range(250)) + b"odd"


def glb_of(document, buffer=PAYLOAD):
    text = json.dumps(document).encode()
    text, buffer = text + b" " * (-len(text) % 4), buffer + bytes(-len(buffer) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text
    body += struct.pack("<I4s", len(buffer), b"BIN\0") + buffer
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


@dataclass
class Rigged:
    document: dict
    nodes: dict  # by the names of `HUMANOID`
    t_pose: dict  # each one's (4, 4) in the world, in the T of `OFFSETS`

    def write(self, path):
        path.write_bytes(glb_of(self.document))
        return path


def rigged(
    name=lambda bone: bone.mixamo,
    *,
    pose=(),
    yaw=0.0,
    scale=1.0,
    seed=None,
    matrices=False,
    helpers=False,
    without=(),
):
    """A `seed` gives its bones random axes. `helpers` are further nodes between all of them."""
    rng, nodes, indices, t_pose = np.random.default_rng(seed), [], {}, {}

    def rigid(turn, place):
        return np.block([[turn.as_matrix(), np.reshape(place, (3, 1))], [0, 0, 0, 1]])

    def axes():
        turn = Rotation.identity() if seed is None else Rotation.random(None, rng)
        return rigid(turn, [0, 0, 0]) * [scale, scale, scale, 1]

    def add(label, matrix, parent=None):
        local = matrix if parent is None else np.linalg.solve(worlds[parent], matrix)
        size = np.cbrt(np.linalg.det(local))
        parts = {
            "translation": local[:3, 3].tolist(),
            "rotation": Rotation.from_matrix(local[:3, :3] / size).as_quat().tolist(),
            "scale": [size] * 3,
        }
        nodes.append({"name": label} | ({"matrix": [*local.T.flat]} if matrices else parts))
        if parent is not None:
            nodes[parent].setdefault("children", []).append(len(worlds))
        worlds.append(matrix)
        return len(worlds) - 1

    worlds, heads = [], {None: np.zeros(3)}
    posed = {None: rigid(Rotation.from_rotvec([0, yaw, 0]), [0, 0, 0])}
    indices[None] = add("Armature", axes())
    for key, bone in HUMANOID.items():
        part, mirror = key.removeprefix("left_").removeprefix("right_"), np.ones(3)
        mirror[0] = -1 if key.startswith("right") else 1
        turn = Rotation.from_rotvec(mirror.prod() * mirror * dict(pose).get(part, 0))
        posed[key] = posed[bone.parent] @ rigid(turn, mirror * OFFSETS[part])
        heads[key], parent = heads[bone.parent] + mirror * OFFSETS[part], indices[bone.parent]
        if part.startswith(without):
            indices[key] = parent
            continue
        if helpers:
            parent = add(f"twist_{len(nodes)}", posed[key] @ axes(), parent)
        own = axes()
        indices[key] = add(name(bone), posed[key] @ own, parent)
        t_pose[key] = rigid(Rotation.identity(), heads[key]) @ own
    document = {
        "asset": {"version": "2.0", "copyright": "Its maker"},
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "buffers": [{"byteLength": len(PAYLOAD)}],
        "bufferViews": [{"buffer": 0, "byteOffset": 0, "byteLength": len(PAYLOAD)}],
    }
    return Rigged(document, {key: indices[key] for key in t_pose}, t_pose)


def stepping(frames=90):
    """A result of someone who walks a curve on heel and ball, and whose soles never slide."""
    phase, level = np.arange(frames) / FPS * 2 * np.pi, np.tile(np.eye(3), (frames, SEGMENTS, 1, 1))
    angles = angles_of(level)
    for side, own in (("left", phase), ("right", phase + np.pi)):
        hip, knee = 0.1 + 0.4 * np.cos(own), 0.15 + 0.9 * np.sin(own).clip(max=0) ** 2
        pitch = 0.3 * np.cos(own) ** 3
        values = {"thigh_flexion": hip, "shank_flexion": knee, "toes_extension": -pitch.clip(max=0)}
        for name, value in (values | {"foot_dorsiflexion": knee - hip + pitch}).items():
            angles[:, COORDINATE_NAMES.index(f"{side}_{name}")] = value
    heading = Rotation.from_euler("Z", phase[:, None] / 30).as_matrix()
    body = Body(dancer(1).vectors, Motion(np.zeros((frames, 3)), heading, angles))
    soles = body.places[:, SEGMENTS:][:, CONTACTS]
    stance = np.repeat(np.c_[np.sin(phase) >= 0, np.sin(phase) < 0], 2, 1)
    pivot, rows = np.where(stance, soles[..., 2], np.inf).argmin(1), np.arange(frames)
    body.motion.position[1:] = -np.diff(soles, axis=0)[rows[:-1], pivot[:-1]].cumsum(0)
    body.motion.position[:, 2] = -soles[rows, pivot, 2]
    return replace(result_with([body]), contact=np.eye(4, dtype=np.float32)[pivot]), body
