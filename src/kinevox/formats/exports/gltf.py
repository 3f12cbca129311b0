"""Binary glTF: everyone as a skinned stick figure in one animation, in metres with Y up."""

from pathlib import Path

import numpy as np
import pygltflib as gl

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.colours import track_colour
from kinevox.core.result import Result
from kinevox.formats.exports.armature import Armature, Bone, armature_of
from kinevox.formats.exports.people import Clock, clock_of, motions
from kinevox.formats.exports.rotations import smooth_quaternions
from kinevox.storage.signature import BLANK, signing

_TYPES = {(): gl.SCALAR, (3,): gl.VEC3, (4,): gl.VEC4, (4, 4): gl.MAT4}
_COMPONENTS = {"float32": gl.FLOAT, "uint8": gl.UNSIGNED_BYTE}
# A bone is drawn as a double pyramid: its head, its tail, and four points round it.
_FACES = np.array(
    [f for i in range(4) for f in [(0, 2 + (i + 1) % 4, 2 + i), (1, 2 + i, 2 + (i + 1) % 4)]]
)
_WIDEST_AT, _WIDTH = 0.2, 0.1  # as shares of its length
_GAMMA = 2.2  # glTF's colours are linear


def write_gltf(result: Result, path: Path) -> None:
    """Time runs from the result's first frame. In a gap, a person's scale is zero."""
    clock = clock_of(result)
    clock.warn_of_cuts()
    scene = _Scene(clock)
    for person in motions(result):
        scene.add_person(person.track, armature_of(result, person), clock.ticks[person.rows])
    with signing(path) as temporary:
        temporary.write_bytes(scene.as_bytes())


class _Scene:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._blob = clock, bytearray()
        self._file = gl.GLTF2(
            asset=gl.Asset(generator=BLANK),
            scene=0,
            scenes=[gl.Scene()],
            animations=[gl.Animation(name="Take")],
        )

    def add_person(self, track: int, armature: Armature, ticks: Ints) -> None:
        file, hips, name = self._file, armature.hips, f"Track{track}"
        bones = hips.family()
        nodes = {bone: len(file.nodes) + index for index, bone in enumerate(bones)}
        rest: dict[Bone | None, Floats] = {None: np.zeros(3)}
        for bone in bones:
            rest[bone] = rest[bone.parent] + bone.offset
        heads = np.array([rest[bone] for bone in bones])
        times = self._accessor(ticks / self._clock.rate)
        for bone, node in nodes.items():
            children = [nodes[child] for child in bone.children]
            file.nodes.append(
                gl.Node(name=bone.name, translation=bone.offset.tolist(), children=children)
            )
            self._animate(node, "rotation", times, smooth_quaternions(bone.turns))
        self._animate(nodes[hips], "translation", times, armature.positions)
        self._hide_in_gaps(nodes[hips], ticks)
        unbind = np.tile(np.eye(4), (len(bones), 1, 1))
        unbind[:, 3, :3] = -heads  # column by column
        file.scenes[0].nodes += [len(file.nodes), len(file.nodes) + 1]
        file.nodes += [
            gl.Node(name=name, children=[nodes[hips]]),
            gl.Node(name=f"{name}Body", mesh=len(file.meshes), skin=len(file.skins)),
        ]
        file.skins.append(
            gl.Skin(name=name, joints=[*nodes.values()], inverseBindMatrices=self._accessor(unbind))
        )
        self._add_mesh(name, track, bones, heads)

    def as_bytes(self) -> bytes:
        self._file.buffers = [gl.Buffer(byteLength=len(self._blob))]
        self._file.set_binary_blob(bytes(self._blob))
        return b"".join(self._file.save_to_bytes())

    def _hide_in_gaps(self, node: int, ticks: Ints) -> None:
        # Halfway between frames, so that no rounding of a time decides who is shown in one.
        comes, goes = np.setdiff1d(ticks, ticks + 1) - 0.5, np.setdiff1d(ticks + 1, ticks) - 0.5
        last = self._clock.count - 1
        keys = np.unique(np.concatenate([[0, last], comes, goes]).clip(0, last))
        scales = np.isin(np.ceil(keys), ticks)[:, None] * np.ones(3)
        self._animate(node, "scale", self._accessor(keys / self._clock.rate), scales, "STEP")

    def _add_mesh(self, name: str, track: int, bones: list[Bone], heads: Floats) -> None:
        sticks = [
            (index, heads[index] + _stick(tail))
            for index, bone in enumerate(bones)
            for tail in (*(child.offset for child in bone.children), bone.end)
            if tail is not None and tail.any()
        ]
        owners = np.repeat([index for index, _ in sticks], _FACES.size)
        only_first = np.eye(4)[0]
        columns = {
            "POSITION": np.concatenate([corners for _, corners in sticks]),
            "JOINTS_0": np.outer(owners, only_first).astype(np.uint8),
            "WEIGHTS_0": np.tile(only_first, (len(owners), 1)),
        }
        attributes = {
            key: self._accessor(values, gl.ARRAY_BUFFER) for key, values in columns.items()
        }
        colour = [(part / 255) ** _GAMMA for part in track_colour(track)]
        finish = gl.PbrMetallicRoughness(baseColorFactor=[*colour, 1], metallicFactor=0)
        primitive = gl.Primitive(
            attributes=gl.Attributes(**attributes), material=len(self._file.materials)
        )
        self._file.materials.append(gl.Material(name=name, pbrMetallicRoughness=finish))
        self._file.meshes.append(gl.Mesh(name=name, primitives=[primitive]))

    def _animate(
        self, node: int, part: str, times: int, values: Floats, how: str = "LINEAR"
    ) -> None:
        [take] = self._file.animations
        target = gl.AnimationChannelTarget(node=node, path=part)
        take.channels.append(gl.AnimationChannel(sampler=len(take.samplers), target=target))
        output = self._accessor(values)
        take.samplers.append(gl.AnimationSampler(input=times, output=output, interpolation=how))

    def _accessor(self, values: np.ndarray, target: int | None = None) -> int:
        values = values if values.dtype == np.uint8 else values.astype("<f4")
        flat, file = values.reshape(len(values), -1), self._file
        file.accessors.append(
            gl.Accessor(
                bufferView=len(file.bufferViews),
                componentType=_COMPONENTS[values.dtype.name],
                count=len(values),
                type=_TYPES[values.shape[1:]],
                min=flat.min(0).tolist(),
                max=flat.max(0).tolist(),
            )
        )
        start = len(self._blob)
        self._blob += values.tobytes()
        file.bufferViews.append(
            gl.BufferView(buffer=0, byteOffset=start, byteLength=values.nbytes, target=target)
        )
        return len(file.accessors) - 1


def _stick(tail: Floats) -> Floats:
    """(24, 3): the corners of the triangles of a bone from the origin."""
    first = unit(np.cross(tail, np.eye(3)[np.abs(tail).argmin()])) * np.linalg.norm(tail)
    second = np.cross(unit(tail), first)
    ring = _WIDEST_AT * tail + _WIDTH * np.array([first, second, -first, -second])
    return np.vstack([np.zeros(3), tail, ring])[_FACES.ravel()]
