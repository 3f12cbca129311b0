"""Binary glTF, in metres with Y up: everyone as a mannequin, or one as a user's character."""

from pathlib import Path

import numpy as np

from kinevox.core.arrays import Ints
from kinevox.core.colours import track_colour
from kinevox.core.result import Result
from kinevox.formats.exports.armature import Armature, RestPose, armature_of
from kinevox.formats.exports.character import Character
from kinevox.formats.exports.glb import INDICES, VERTICES, Glb
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.exports.mannequin import CREDIT, mannequin
from kinevox.formats.exports.people import Clock, clock_of, motions
from kinevox.formats.exports.retargeting import Channels, retarget
from kinevox.formats.exports.rotations import smooth_quaternions
from kinevox.storage.signature import signing

TAKE = "Take"  # the animation's name
_GAMMA, _ROUGHNESS = 2.2, 0.6  # glTF's colours are linear


def write_gltf(result: Result, path: Path, character: Character | None = None) -> None:
    if character:
        clock = clock_of(result)
        glb, channels = solo_scene(result, clock, character)
        animate(glb, channels, clock.rate)
        data = glb.as_bytes()
    else:
        data = gltf_bytes(result)
    with signing(path) as temporary:
        temporary.write_bytes(data)


def gltf_bytes(result: Result) -> bytes:
    """Everyone, from the result's first frame on. In a gap, a person's scale is zero."""
    clock, scene = clock_of(result), _Mannequins(result.hands is not None)
    clock.warn_of_cuts()
    for person in motions(result):
        ticks = clock.ticks[person.rows]
        hips, channels = scene.add(person.track, armature_of(result, person.rows))
        animate(scene.glb, channels, clock.rate, ticks)
        # Halfway between frames, so that no rounding of a time decides who is shown in one.
        comes, goes = np.setdiff1d(ticks, ticks + 1) - 0.5, np.setdiff1d(ticks + 1, ticks) - 0.5
        keys = np.unique(np.r_[0, clock.count - 1, comes, goes].clip(0, clock.count - 1))
        scales = np.isin(np.ceil(keys), ticks)[:, None] * np.ones(3)
        animate(scene.glb, {(hips, "scale"): scales}, clock.rate, keys, "STEP")
    return scene.glb.as_bytes()


def solo_scene(result: Result, clock: Clock, character: Character | None) -> tuple[Glb, Channels]:
    """A result's one person, and their pose at each tick of their span. It is held in a gap."""
    [person] = motions(result)
    clock.warn_of_cuts()
    armature = armature_of(result, person.rows)
    if character:
        glb, channels = character.glb.copy(), retarget(armature, character, clock)
        others = [each for each in glb.document.get("animations", []) if each.get("name") != TAKE]
        glb.document["animations"] = [{"name": TAKE, "channels": [], "samplers": []}, *others]
    else:
        scene = _Mannequins(result.hands is not None)
        glb, channels = scene.glb, scene.add(person.track, armature)[1]
    held = clock.held_rows()
    return glb, {target: values[held] for target, values in channels.items()}


def animate(
    glb: Glb, channels: Channels, rate: float, ticks: Ints | None = None, how: str = "LINEAR"
) -> None:
    """Adds keys to the first animation, at every tick unless told which."""
    ticks = np.arange(len(next(iter(channels.values())))) if ticks is None else ticks
    take, times = glb.document["animations"][0], glb.accessor(ticks / rate, bounded=True)
    for (node, part), values in channels.items():
        target = {"node": node, "path": part}
        take["channels"].append({"sampler": len(take["samplers"]), "target": target})
        take["samplers"].append(
            {"input": times, "output": glb.accessor(values), "interpolation": how}
        )


class _Mannequins:
    """A scene in which everyone shares the mesh's triangles and weights."""

    def __init__(self, fingers: bool) -> None:
        self.glb = glb = Glb({"asset": {"copyright": CREDIT}, "scene": 0})
        self._mesh = mesh = mannequin(fingers)
        glb.add("scenes", nodes=[])
        glb.add("animations", name=TAKE, channels=[], samplers=[])
        self._indices = glb.accessor(mesh.faces.ravel(), INDICES)
        self._skinning = {
            "JOINTS_0": glb.accessor(mesh.bones, VERTICES),
            "WEIGHTS_0": glb.accessor(mesh.weights, VERTICES, normalized=True),
        }

    def add(self, track: int, armature: Armature) -> tuple[int, Channels]:
        """Gives the node of their hips, and their motion."""
        glb, rest, name = self.glb, armature.rest, f"Track{track}"
        nodes = {
            bone: glb.add("nodes", name=HUMANOID[bone].mixamo, translation=offset.tolist())
            for bone, offset in rest.offsets.items()
        }
        for bone, node in nodes.items():
            if children := [nodes[child] for child in rest.children(bone)]:
                glb.document["nodes"][node]["children"] = children
        unbind = np.tile(np.eye(4), (len(nodes), 1, 1))
        unbind[:, 3, :3] -= [*rest.heads().values()]  # column by column
        skin = glb.add(
            "skins", name=name, joints=[*nodes.values()], inverseBindMatrices=glb.accessor(unbind)
        )
        hips, mesh = nodes["pelvis"], self._add_mesh(name, track, rest)
        glb.document["scenes"][0]["nodes"] += [
            glb.add("nodes", name=name, children=[hips]),
            glb.add("nodes", name=f"{name}Body", mesh=mesh, skin=skin),
        ]
        channels = {
            (node, "rotation"): smooth_quaternions(armature.local_turns(bone))
            for bone, node in nodes.items()
        }
        return hips, channels | {(hips, "translation"): armature.positions}

    def _add_mesh(self, name: str, track: int, rest: RestPose) -> int:
        glb, vertices = self.glb, self._mesh.fitted(rest)
        attributes = {
            "POSITION": glb.accessor(vertices, VERTICES, bounded=True),
            "NORMAL": glb.accessor(self._mesh.normals(vertices), VERTICES),
        }
        finish = {
            "baseColorFactor": [*((part / 255) ** _GAMMA for part in track_colour(track)), 1],
            "metallicFactor": 0,
            "roughnessFactor": _ROUGHNESS,
        }
        primitive = {
            "attributes": attributes | self._skinning,
            "indices": self._indices,
            "material": glb.add("materials", name=name, pbrMetallicRoughness=finish),
        }
        return glb.add("meshes", name=name, primitives=[primitive])
