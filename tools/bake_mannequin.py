"""Bakes the glTF export's mannequin from Anny (NAVER, Apache-2.0; MakeHuman's assets, CC0).

pip install anny==0.6.2 pymeshlab
python tools/bake_mannequin.py

Anny stands in an A with bent elbows. The mesh is stored in the model's T-pose by inverse skinning,
so that it has its sculpted shape again half way between a T and hanging arms.
"""

import anny
import numpy as np
import pymeshlab
from scipy.sparse import coo_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import unit
from kinevox.core.hand import FINGERS
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.exports.mannequin import ADULT, PATH

PHENOTYPE = {"gender": 0.1, "age": 0.7, "muscle": 0.55, "weight": 0.5, "height": 0.45}
TRIANGLES = 9000
BONES = list(HUMANOID)
X, Y, Z = np.eye(3)
# By how Anny's bones begin: the shares of their skin that ours take.
SHARES = {
    ("root", "pelvis", "spine05"): {"pelvis": 1},
    ("spine04",): {"lumbar": 0.8, "pelvis": 0.2},
    ("spine03",): {"lumbar": 0.85, "thorax": 0.15},
    ("spine02",): {"thorax": 0.9, "lumbar": 0.1},
    ("spine01",): {"thorax": 1},
    ("clavicle",): {"clavicle": 0.7, "thorax": 0.3},
    ("shoulder",): {"clavicle": 0.7, "upper_arm": 0.3},
    ("neck",): {"neck": 1},
    ("head", "eye"): {"head": 1},
    ("upperarm",): {"upper_arm": 1},
    ("lowerarm",): {"forearm": 1},
    ("wrist", "metacarpal"): {"hand": 1},
    ("upperleg",): {"thigh": 1},
    ("lowerleg",): {"shank": 1},
    ("foot",): {"foot": 1},
    ("toe",): {"toes": 1},
} | {
    (f"finger{number}-{n}",): {f"{finger}_{n}": 1}
    for number, finger in enumerate(FINGERS, 1)
    for n in (1, 2, 3)
}
# The bone of Anny's that begins where ours does.
HEADS = {"upper_arm": "upperarm01", "forearm": "lowerarm01", "hand": "wrist"}
HEADS |= {"thigh": "upperleg01", "shank": "lowerleg01", "foot": "foot"}
HEADS |= {next(iter(own)): start for (start, *_), own in SHARES.items() if "finger" in start}
RELAXED_DEGREES = {"thumb": 12, "index": 14, "middle": 19, "ring": 23, "little": 27}
FACE_SMOOTHING, SKIN_SMOOTHING = 10, 2  # rounds of Laplacian smoothing
# The eyes and the mouth, as ellipsoids: their centres from the left eye's, and their radii.
OPENINGS = [((0, 0, 0.005), (0.021, 0.014, 0.03)), ((-0.03, -0.069, 0.02), (0.03, 0.015, 0.035))]


def anny_body():
    """On glTF's axes, as tall as the adult: vertices, faces, bones' heads, and our skin."""
    model = anny.Anny(topology="notoes", skinning_method="lbs")
    rest = model(phenotype_kwargs=PHENOTYPE)
    vertices, heads = (
        rest[key][0].numpy()[:, [0, 2, 1]] * [1, 1, -1]
        for key in ("rest_vertices", "rest_bone_heads")
    )
    heads = dict(zip(model.bone_labels, heads, strict=True))
    floor, hips = vertices[:, 1].min(), heads["upperleg01.L"]
    origin, scale = [0, floor, hips[2]], ADULT.offsets["pelvis"][1] / (hips[1] - floor)
    shares = np.zeros((len(heads), len(BONES)))
    for row, bone in zip(shares, heads, strict=True):
        [parts] = (parts for starts, parts in SHARES.items() if bone.startswith(starts))
        side = "left" if bone.endswith(".L") else "right"
        for part, share in parts.items():
            row[BONES.index(part if part in BONES else f"{side}_{part}")] = share
    weights = model.vertex_bone_weights.numpy()[..., None]
    skin = (weights * shares[model.vertex_bone_indices.numpy()]).sum(1)
    # Its trunk leans further forward than the model's.
    ours = ADULT.heads()
    lean = scale * (heads["head"] - origin)[2] - ours["head"][2]

    def placed(points):
        points = scale * (points - origin)
        shift = np.interp(points[..., 1], [ours["pelvis"][1], ours["head"][1]], [0, lean])
        return points - shift[..., None] * Z

    heads = {name: placed(head) for name, head in heads.items()}
    return placed(vertices), model.faces.numpy(), heads, skin


def neighbours(faces):
    """The sparse matrix that averages each vertex's neighbours."""
    links = coo_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, 1).ravel())))
    return diags_array(1 / links.sum(1)) @ links


def smoothed(values, faces, rounds, where=1.0):
    mean = neighbours(faces)
    for _ in range(rounds):
        values = values + where * (mean @ values - values) / 2
    return values


def largest_part(links):
    _, parts = connected_components(links)
    return parts == np.bincount(parts).argmax()


def with_blank_face(vertices, faces, eye):
    """The eyes and the mouth, with the cavities behind them, become membranes."""
    mirrored, mean = np.c_[np.abs(vertices[:, 0]), vertices[:, 1:]], neighbours(faces)
    reach = [np.linalg.norm((mirrored - eye - at) / radii, axis=1) for at, radii in OPENINGS]
    fixed = np.min(reach, axis=0) > 1
    fixed[fixed] = largest_part(mean[fixed][:, fixed])
    laplacian = eye_array(len(vertices)) - diags_array(1.0 * ~fixed) @ mean
    return spsolve(laplacian.tocsc(), vertices * fixed[:, None])


def without_eyeballs(vertices, faces, skin):
    kept = largest_part(neighbours(faces))
    return vertices[kept], (np.cumsum(kept) - 1)[faces[kept[faces].all(1)]], skin[kept]


def simplified(vertices, faces, skin):
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(vertices, faces))
    meshes.meshing_decimation_quadric_edge_collapse(
        targetfacenum=TRIANGLES, qualitythr=1, preservenormal=True, preservetopology=True
    )
    mesh = meshes.current_mesh()
    distances, nearest = KDTree(vertices).query(mesh.vertex_matrix(), 4)
    weights = (distances[..., None] + 1e-6) ** -2
    skin = (weights * skin[nearest]).sum(1) / weights.sum(1)
    return mesh.vertex_matrix(), mesh.face_matrix(), skin


def placement(ours, theirs, our_side, their_side):
    """(4, 4) from our bone's head and tail to theirs, which stretches along the bone alone."""
    along, other = ours[1] - ours[0], theirs[1] - theirs[0]
    turn, _ = Rotation.align_vectors([other, their_side], [along, our_side], [np.inf, 1])
    stretch = np.linalg.norm(other) / np.linalg.norm(along) - 1
    matrix = np.eye(4)
    matrix[:3, :3] = turn.as_matrix() @ (np.eye(3) + stretch * np.outer(unit(along), unit(along)))
    matrix[:3, 3] = theirs[0] - matrix[:3, :3] @ ours[0]
    return matrix


def annys_pose(vertices, heads, skin):
    """(bones, 4, 4): what takes each of the adult's bones from the T-pose to where Anny has it."""
    ours, pose = ADULT.heads(), dict.fromkeys(BONES, np.eye(4))
    for side in ("left", "right"):
        own = {part: ours[f"{side}_{part}"] for part in HEADS}
        theirs = {part: heads[f"{bone}.{side[0].upper()}"] for part, bone in HEADS.items()}
        # Anny's hips are wider than the model's, and keep their shape. Its shoulders are lower.
        theirs["thigh"] = own["thigh"]
        theirs["upper_arm"] = (own["upper_arm"] + theirs["upper_arm"]) / 2
        own["sole"], theirs["sole"] = own["foot"] * [1, 0, 1], theirs["foot"] * [1, 0, 1]
        knuckles = theirs["index_1"] - theirs["little_1"]
        # Each bone's tail, and a direction across it in the T-pose and in Anny's.
        bones = {
            "thigh": ("shank", Z, Z),
            "shank": ("foot", Z, Z),
            "foot": ("sole", Z, Z),
            "upper_arm": ("forearm", Z, theirs["hand"] - theirs["forearm"]),
            "forearm": ("hand", Z, knuckles),
            "hand": ("middle_1", Z, knuckles),
        }
        for finger in FINGERS:
            last, tip = f"{finger}_3", f"{finger}_4"
            tips = vertices[skin[:, BONES.index(f"{side}_{last}")] > 0.9]
            theirs[tip] = tips[np.linalg.norm(tips - theirs[last], axis=1).argmax()]
            own[tip] = own[last] + ADULT.ends[f"{side}_{last}"]
        for part, (tail, *sides) in bones.items():
            ends = ((at[part], at[tail]) for at in (own, theirs))
            pose[f"{side}_{part}"] = placement(*ends, *sides)
        pose[f"{side}_toes"] = pose[f"{side}_foot"]
        for finger in FINGERS:
            for n in (1, 2, 3):  # each swings from its parent, as the hand model's do
                part, tail = f"{finger}_{n}", f"{finger}_{n + 1}"
                across = np.cross(Y, own[tail] - own[part])
                carried = pose[HUMANOID[f"{side}_{part}"].parent][:3, :3] @ across
                ends = ((at[part], at[tail]) for at in (own, theirs))
                pose[f"{side}_{part}"] = placement(*ends, across, carried)
    return np.array([*pose.values()])


def relaxed_pose():
    """(bones, 4, 4): with slightly curled fingers."""
    heads, pose = ADULT.heads(), dict.fromkeys(BONES, np.eye(4))
    for name, bone in HUMANOID.items():
        if name[-1].isdigit():
            along = ADULT.offsets[f"{name[:-1]}2"]
            curl = RELAXED_DEGREES[name.split("_")[1]] * unit(np.cross(Y, along))
            local = np.eye(4)
            local[:3, :3] = Rotation.from_rotvec(curl, degrees=True).as_matrix()
            local[:3, 3] = heads[name] - local[:3, :3] @ heads[name]
            pose[name] = pose[bone.parent] @ local
    return np.array([*pose.values()])


def main():
    vertices, faces, heads, skin = anny_body()
    vertices, faces, skin = without_eyeballs(vertices, faces, skin)
    vertices = with_blank_face(vertices, faces, heads["eye.L"])
    vertices = smoothed(vertices, faces, FACE_SMOOTHING, skin[:, [BONES.index("head")]] ** 4)
    skin = smoothed(skin, faces, SKIN_SMOOTHING)
    pose = annys_pose(vertices, heads, skin)
    vertices, faces, skin = simplified(vertices, faces, skin)
    points = np.c_[vertices, np.ones(len(vertices))][..., None]
    points = np.linalg.solve(np.tensordot(skin, pose, 1), points)
    relaxed = np.tensordot(skin, relaxed_pose(), 1) @ points
    np.savez_compressed(
        PATH,
        vertices=points[:, :3, 0].astype(np.float32),
        relaxed=relaxed[:, :3, 0].astype(np.float32),
        faces=faces.astype(np.uint16),
        skin=skin.astype(np.float16),
    )


if __name__ == "__main__":
    main()
