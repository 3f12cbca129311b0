"""A user's rigged character: a binary glTF or VRM file, and which of its nodes are which bones."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats
from kinevox.core.errors import listed
from kinevox.formats.exports.glb import Glb, entry, read_glb
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.reading import reading
from kinevox.geometry.rotation import nearest_rotation

_LIMBS = [
    [f"{side}_{part}" for part in limb]
    for limb in (("upper_arm", "forearm", "hand"), ("thigh", "shank", "foot"))
    for side in SIDES
]
_REQUIRED = ["pelvis", "head", *(bone for limb in _LIMBS for bone in limb)]
_CONVENTIONS = ("mixamo", "unreal", "vrm", "unity")
_NUMBERED = re.compile(r"[._]\d{1,6}$")  # as Blender and Sketchfab make names unique
_UNEVEN_SCALE = 1.05  # more than this shears the bones below as they turn
_SHORTEST_BONE = 1e-3  # of the distance from the hips to the head


@dataclass(frozen=True, eq=False)
class Character:
    """In the pose that its nodes have in the file."""

    glb: Glb  # in which the bones have no `matrix`, as that cannot be animated
    bones: dict[str, int]  # the nodes, by the names of `HUMANOID` and in its order
    spine: list[int]  # the nodes above the hips, up to the one that carries both arms
    parents: dict[int, int | None]
    world: dict[int | None, Floats]  # (4, 4) of each node, and of None, which is the scene

    def head(self, bone: str) -> Floats:
        return self.world[self.bones[bone]][:3, 3]

    def ancestors(self, node: int) -> Iterator[int]:
        """From its parent up."""
        return _ancestors(self.parents, node)


def read_character(path: Path) -> Character:
    remedy = "Give a rigged .glb or .vrm that holds its own textures, in a T-pose or an A-pose."
    with reading(path, "a character that kinevox can animate", remedy), np.errstate(all="raise"):
        glb = read_glb(path)
        nodes, parents = glb.document.get("nodes", []), _parents(glb.document)
        world: dict[int | None, Floats] = {None: np.eye(4)}
        for node, parent in parents.items():
            world[node] = world[parent] @ _matrix(nodes[node])
        bones = _bones(glb.document, parents)
        left, right = ([*_ancestors(parents, bones[f"{side}_upper_arm"])] for side in SIDES)
        shared = set(right)
        trunk = [node for node in left[: left.index(bones["pelvis"])] if node in shared]
        character = Character(glb, bones, trunk[::-1], parents, world)
        _require_shape(character)
        for node in (*bones.values(), *trunk):
            _decompose(nodes[node])
        return character


def orientation(matrix: Floats) -> Rotation:
    """Of a transform (4, 4) that may scale and mirror."""
    linear = matrix[:3, :3]
    return Rotation.from_matrix(nearest_rotation(linear * np.sign(np.linalg.det(linear))))


def _parents(document: dict[str, Any]) -> dict[int, int | None]:
    """Of the scene's nodes, depth first."""
    scene = entry(document["scenes"], document.get("scene", 0))
    parents: dict[int, int | None] = {}
    pending = [(node, None) for node in reversed(scene.get("nodes", []))]
    while pending:
        node, parent = pending.pop()
        children = entry(document["nodes"], node).get("children", [])
        if node in parents:
            raise ValueError("its nodes do not form a tree")
        parents[node] = parent
        pending += [(child, node) for child in reversed(children)]
    return parents


def _ancestors(parents: dict[int, int | None], node: int) -> Iterator[int]:
    while (parent := parents[node]) is not None:
        yield (node := parent)


def _matrix(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    turn = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1]))
    matrix[:3, :3] = turn.as_matrix() * np.array(node.get("scale", [1, 1, 1]), float)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _decompose(node: dict[str, Any]) -> None:
    if "matrix" in node:
        matrix = _matrix(node)
        turn = orientation(matrix)
        del node["matrix"]
        node["translation"], node["rotation"] = matrix[:3, 3].tolist(), turn.as_quat().tolist()
        node["scale"] = np.diag(turn.as_matrix().T @ matrix[:3, :3]).tolist()


def _bones(document: dict[str, Any], parents: dict[int, int | None]) -> dict[str, int]:
    """By the convention that finds most of them. Each is looked for below its parent."""
    order, sizes = [*parents], dict.fromkeys(parents, 1)
    for node in reversed(order):
        if (parent := parents[node]) is not None:
            sizes[parent] += sizes[node]
    places = {node: place for place, node in enumerate(order)}
    names = {node: str(document["nodes"][node].get("name", "")) for node in order}
    known = _declared(document) or _named(names, sizes.__getitem__)

    def found(convention: str) -> dict[str, int]:
        bones: dict[str, int] = {}
        for name, bone in HUMANOID.items():
            above = bone.parent
            while above and above not in bones:
                above = HUMANOID[above].parent
            own = [n for n in known.get(_key(getattr(bone, convention)), []) if n in places]
            if above:
                own = [n for n in own if 0 < places[n] - places[bones[above]] < sizes[bones[above]]]
            if own:
                bones[name] = max(own, key=sizes.__getitem__)
        return bones

    convention, bones = max(((c, found(c)) for c in _CONVENTIONS), key=lambda pair: len(pair[1]))
    if len(bones) < len(_REQUIRED) / 3:
        some = listed([repr(name[:30]) for name in names.values() if name] or ["no names"])
        raise ValueError(f"its bones lack Mixamo's, VRM's or Unreal's names. It has {some}")
    if missing := [getattr(HUMANOID[name], convention) for name in _REQUIRED if name not in bones]:
        raise ValueError(f"it lacks these bones, or their parents are wrong: {listed(missing)}")
    return bones


def _declared(document: dict[str, Any]) -> dict[str, list[int]]:
    """A VRM file's own table of its bones."""
    extensions = document.get("extensions", {})
    if "VRMC_vrm" in extensions:
        table = extensions["VRMC_vrm"]["humanoid"]["humanBones"]
    else:
        rows = extensions["VRM"]["humanoid"]["humanBones"] if "VRM" in extensions else []
        table = {bone["bone"]: bone for bone in rows}
    nodes = {_key(name): bone.get("node") for name, bone in table.items()}
    return {name: [node] for name, node in nodes.items() if type(node) is int}


def _named(names: dict[int, str], size: Callable[[int], int]) -> dict[str, list[int]]:
    """Nodes by their names, less the prefix that the hips have, such as `mixamorig:`."""
    keys = {node: {_key(name), _key(_NUMBERED.sub("", name))} for node, name in names.items()}
    roots = [
        (size(node), key.removesuffix(word))
        for node, own in keys.items()
        for key in own
        for word in ("hips", "pelvis")
        if key.endswith(word)
    ]
    prefix, known = max(roots, default=(0, ""))[1], dict[str, list[int]]()
    for node, own in keys.items():
        for key in own:
            known.setdefault(key.removeprefix(prefix), []).append(node)
    return known


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _require_shape(character: Character) -> None:
    def require_long(first: Floats, second: Floats) -> None:
        if not np.linalg.norm(first - second) > _SHORTEST_BONE * height:
            raise ValueError("some of its limbs' joints lie at one place")

    for node in (*character.bones.values(), *character.spine):
        for matrix in (character.world[node], character.world[character.parents[node]]):
            largest, _, least = np.linalg.svd(matrix[:3, :3], compute_uv=False)
            if not largest < _UNEVEN_SCALE * least:
                raise ValueError("its bones are scaled unevenly. Apply the armature's scale")
    head = character.head
    height = np.linalg.norm(head("head") - head("pelvis"))
    require_long(head("left_thigh"), head("right_thigh"))
    for upper, middle, end in _LIMBS:
        require_long(head(upper), head(middle))
        require_long(head(middle), head(end))
