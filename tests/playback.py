"""A binary glTF, played back from its bytes by the format's own rules."""

import json

import numpy as np
from scipy.spatial.transform import Rotation

DTYPES = {5121: "u1", 5123: "<u2", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
DEFAULTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


class Playback:
    def __init__(self, source):
        self.data = data = source if isinstance(source, bytes) else source.read_bytes()
        length = int.from_bytes(data[12:16], "little")
        assert (int.from_bytes(data[8:12], "little"), length % 4) == (len(data), 0)
        self.document, self.buffer = json.loads(data[20 : 20 + length]), data[28 + length :]

    def read(self, index):
        accessor = self.document["accessors"][index]
        start = self.document["bufferViews"][accessor["bufferView"]]["byteOffset"]
        count = accessor["count"] * WIDTHS[accessor["type"]]
        values = np.frombuffer(self.buffer, DTYPES[accessor["componentType"]], count, start)
        assert start % 4 == 0
        return values.reshape(accessor["count"], -1) / (255 if accessor.get("normalized") else 1)

    def attribute(self, mesh, name):
        return self.read(self.document["meshes"][mesh]["primitives"][0]["attributes"][name])

    def faces(self, mesh):
        indices = self.read(self.document["meshes"][mesh]["primitives"][0]["indices"])
        return indices.astype(int).reshape(-1, 3)

    def world(self, times=None, scaled=True):
        """Each node's (..., 4, 4), by the first animation's latest keys, or at rest."""
        keyed, world = {}, {}
        take = self.document["animations"][0] if times is not None else {"channels": []}
        for channel in take["channels"]:
            sampler, target = take["samplers"][channel["sampler"]], channel["target"]
            assert "matrix" not in self.document["nodes"][target["node"]]
            latest = np.searchsorted(self.read(sampler["input"])[:, 0], times + 1e-5) - 1
            if scaled or target["path"] != "scale":
                keyed[target["node"], target["path"]] = self.read(sampler["output"])[latest.clip(0)]

        def place(index, above):
            node = self.document["nodes"][index]
            move, turn, scale = (
                np.array(keyed.get((index, part), node.get(part, default)), float)
                for part, default in DEFAULTS.items()
            )
            local = np.tile(np.eye(4), (*np.shape(times), 1, 1))
            local[..., :3, :3] = Rotation.from_quat(turn).as_matrix() * scale[..., None, :]
            local[..., :3, 3] = move
            if "matrix" in node:
                local[:] = np.reshape(node["matrix"], (4, 4)).T
            world[index] = above @ local
            for child in node.get("children", []):
                place(child, world[index])

        for root in self.document["scenes"][0]["nodes"]:
            place(root, np.eye(4))
        return world

    def skinned(self, index, world):
        """The vertices of the mesh and skin of that index, in one frame."""
        skin = self.document["skins"][index]
        unbind = self.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT
        moves = np.array([world[node] for node in skin["joints"]]) @ unbind
        bones, weights = self.attribute(index, "JOINTS_0"), self.attribute(index, "WEIGHTS_0")
        blend = np.einsum("vk,vkij->vij", weights, moves[bones.astype(int)])
        points = self.attribute(index, "POSITION")
        return np.einsum("vij,vj->vi", blend[:, :3, :3], points) + blend[:, :3, 3]
