"""Retargeting onto rigged characters, and FBX."""

import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from characters import A_POSE, PAYLOAD, SOLE, glb_of, rigged, stepping
from fingers import with_hands
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from playback import Playback
from results import away, dancer, kinevox_says, result_with
from scipy.spatial.transform import Rotation
from studio import FPS

from kinevox import KinevoxError, in_place, save
from kinevox.body.model import COORDINATE_NAMES
from kinevox.core.series import runs
from kinevox.formats.exports.character import read_character
from kinevox.formats.exports.fbx import blender_environment
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.exports.selection import at_rate
from kinevox.outputs import check_output
from kinevox.storage.signature import read_signature

LEGS = 0.52  # the character's
SPITE = "\"'); import os; os.abort() #\n\x1b[31m<b>NaN</b> $(x) ../é"
WALK, WALKER = stepping()
DANCE = with_hands(result_with([dancer(12)]))


@pytest.fixture
def retargeted(tmp_path):
    """Each bone's motion (T, 4, 4) from the character's T-pose."""

    def moves(result, character):
        save(result, tmp_path / "a.glb", character=character.write(tmp_path / "hero.glb"))
        world = Playback(tmp_path / "a.glb").world(np.arange(len(result)) / FPS)
        return {
            b: world[n] @ np.linalg.inv(character.t_pose[b]) for b, n in character.nodes.items()
        }

    return moves


def soles(moves):
    """(T, 4, 3): the left heel and ball, and the right."""
    feet = [
        (moves[foot], rigged().t_pose[foot][:3, 3] + SOLE) for foot in ("left_foot", "right_foot")
    ]
    return np.concatenate([at @ move[:, :3, :3].mT + move[:, None, :3, 3] for move, at in feet], 1)


def slide_mm(points, contact):
    stances = (points[a:b, k] for k in range(4) for a, b in runs(contact[:, k] > 0.5))
    return 1000 * max(np.linalg.norm(np.ptp(stance, axis=0)) for stance in stances)


def as_vrm(version):
    character = rigged(lambda _: "bone", yaw=np.pi * (version == 0))
    nodes = {HUMANOID[key]: node for key, node in character.nodes.items()}
    if version:
        table = {bone.vrm: {"node": node} for bone, node in nodes.items()}
    else:
        table = [{"bone": b.unity[0].lower() + b.unity[1:], "node": n} for b, n in nodes.items()]
    key = "VRMC_vrm" if version else "VRM"
    character.document["extensions"] = {key: {"humanoid": {"humanBones": table}}}
    return character


def with_unreals_targets():
    character = rigged(lambda bone: bone.unreal, pose=A_POSE, seed=2, scale=0.01)
    nodes = character.document["nodes"]
    nodes[0]["translation"] = [0, LEGS * (np.cos(A_POSE["thigh"][2]) - 1), 0]  # onto the floor
    for name in ("ik_foot_l", "ik_hand_r", "head"):
        nodes[0]["children"].insert(0, len(nodes))
        nodes.append({"name": name})
    return character


@pytest.mark.parametrize(
    "character",
    [
        rigged(lambda bone: f"mixamorig:{bone.mixamo}", seed=0, scale=0.01),
        rigged(lambda bone: f"mixamorig7{bone.mixamo}_{len(bone.unity):02}", yaw=2),
        rigged(lambda bone: f"{SPITE}|{bone.vrm}", seed=1, matrices=True),
        rigged(lambda bone: bone.unity, seed=3, scale=-100),
        with_unreals_targets(),
        as_vrm(0),
        as_vrm(1),
    ],
)
def test_names_axes_scale_facing_and_an_a_pose_make_no_difference(retargeted, character):
    plain, moves = retargeted(DANCE, rigged()), retargeted(DANCE, character)
    assert_allclose([*moves.values()], [*plain.values()], atol=1e-4)


@pytest.mark.parametrize("helpers", [False, True])
def test_the_bones_turn_as_the_persons_do(retargeted, tmp_path, helpers):
    save(DANCE, tmp_path / "own.glb")
    own = Playback(tmp_path / "own.glb").world(np.arange(len(DANCE)) / FPS)
    moves = retargeted(DANCE, rigged(seed=4, helpers=helpers))
    for node, bone in enumerate(HUMANOID):
        if not bone.endswith(("thigh", "shank", "toes", *["lumbar"] * helpers)):
            assert_allclose(moves[bone][:, :3, :3], own[node][:, :3, :3], atol=1e-4, err_msg=bone)


def test_a_mannequin_is_its_own_character(tmp_path):
    save(WALK, tmp_path / "own.glb")
    save(WALK, tmp_path / "again.glb", character=tmp_path / "own.glb")
    own, again = (Playback(tmp_path / name) for name in ("own.glb", "again.glb"))
    assert [take["name"] for take in again.document["animations"]] == ["Take"]
    first, second = (np.array([*file.world(WALK.time).values()]) for file in (own, again))
    assert_allclose(first[..., 3], second[..., 3], atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"seed": 5, "helpers": True, "scale": 0.01}])
def test_planted_feet_keep_still_on_the_floor_and_the_travel_fits_the_legs(retargeted, options):
    moves = retargeted(WALK, rigged(**options))
    assert slide_mm(soles(moves), WALK.contact) < 0.5
    assert np.abs(soles(moves)[WALK.contact > 0.5][:, 1]).max() < 0.001
    hips = moves["pelvis"] @ [0, 0.62, 0, 1]
    scale = LEGS / np.linalg.norm(WALKER.vectors[[10, 11]], axis=1).sum()
    assert_allclose(hips[:, [0, 2]] * [1, -1], scale * WALKER.motion.position[:, :2], atol=1e-4)
    knee = Rotation.from_matrix(moves["left_thigh"][:, :3, :3].mT @ moves["left_shank"][:, :3, :3])
    assert_allclose(knee.as_rotvec()[:, 1:], 0, atol=1e-4)
    assert knee.as_rotvec()[:, 0].min() > 0.1
    assert np.abs(np.diff(knee.magnitude())).max() < 0.35


def test_feet_are_planted_without_contacts(retargeted):
    unknown = replace(WALK, contact=np.full_like(WALK.contact, np.nan))
    assert slide_mm(soles(retargeted(unknown, rigged())), WALK.contact) < 4


def test_in_place_the_feet_go_with_the_ground(retargeted):
    moving, pinned = (retargeted(result, rigged()) for result in (WALK, in_place(WALK)))
    travel = ((moving["pelvis"] - pinned["pelvis"]) @ [0, 0.62, 0, 1])[:, None, :3]
    assert np.ptp((pinned["pelvis"] @ [0, 0.62, 0, 1])[:, [0, 2]], axis=0).max() < 1e-4
    assert slide_mm(soles(pinned) + travel, WALK.contact) < 0.5


def test_long_toes_stay_out_of_the_floor(retargeted):
    character = rigged()
    nodes = character.document["nodes"]
    nodes[character.nodes["left_toes"]]["children"] = [len(nodes)]
    nodes.append({"translation": [0, 0, 0.2]})
    body = stepping()[1]
    body.motion.angles[:, COORDINATE_NAMES.index("left_toes_extension")] = 0
    moves = retargeted(replace(result_with([body]), contact=WALK.contact), character)
    ball = soles(moves)[:, 1]
    assert slide_mm(soles(moves), WALK.contact) < 0.5
    assert (moves["left_toes"] @ [0.15, 0, 0.4, 1])[ball[:, 1] > -1e-4, 1].min() > -0.005


@pytest.mark.parametrize("frames", [1, 2])
def test_a_bare_rig_whose_origin_is_at_its_hips_stands_on_the_floor(retargeted, frames):
    character = rigged(without=("lumbar", "thorax", "neck", "clavicle", "toes", "thumb", "index"))
    character.document["nodes"][0]["translation"] = [3, -0.66, 0]
    ankle = retargeted(stepping(frames)[0], character)["left_foot"] @ [0.15, 0.1, 0, 1]
    assert 0.04 < ankle[0, 1] < 0.07


def test_all_that_the_character_holds_passes_through(tmp_path):
    character = rigged(seed=6)
    character.document |= {
        "images": [{"bufferView": 0, "name": SPITE}, {"uri": "data:image/png;base64,AAAA"}],
        "materials": [{"name": SPITE, "extensions": {"ACME_fur": {"length": 2**60, "x": 0.1}}}],
        "animations": [{"name": "Idle", "channels": [], "samplers": []}],
    }
    save(DANCE, tmp_path / "a.glb", character=character.write(tmp_path / "hero.vrm"))
    file = Playback(tmp_path / "a.glb")
    assert file.buffer.startswith(PAYLOAD)
    assert all(
        file.document[key] == character.document[key] for key in ("images", "materials", "nodes")
    )
    assert file.document["animations"][1:] == character.document["animations"]
    assert file.document["asset"]["copyright"] == "Its maker"
    assert read_signature(tmp_path / "a.glb").intact


def test_each_person_gets_a_file_of_their_own_span_and_is_held_in_a_gap(tmp_path, capsys):
    bodies = dancer(10), dancer(10, 1)
    save(
        result_with(bodies, [bodies[0].joints, away(bodies[1].joints, [0, 1, 5])]),
        tmp_path / "r.npz",
    )
    hero, output = rigged().write(tmp_path / "hero.glb"), tmp_path / "a.glb"
    assert kinevox_says(capsys, "export", tmp_path / "r.npz", output, "--character", hero)[0] == 0
    file = Playback(tmp_path / "a_track1.glb")
    keys = file.read(file.document["animations"][0]["samplers"][0]["output"])
    assert np.diff(keys, axis=0).any(1).tolist() == [True, True, False, True, True, True, True]
    with pytest.warns(UserWarning, match="is kept"):
        save(DANCE, output, character=tmp_path / "a_track1.glb")
    save(DANCE, output)
    assert not (tmp_path / "a_track1.glb").exists()


def test_the_character_is_never_replaced(tmp_path):
    hero = rigged().write(tmp_path / "hero.glb")
    os.link(hero, tmp_path / "same.glb")
    for name in ("hero.glb", "same.glb"):
        with pytest.raises(KinevoxError, match="is the character itself"):
            save(DANCE, tmp_path / name, character=hero, overwrite=True)
    with pytest.raises(KinevoxError, match=r"cannot hold a character.*\.glb or \.fbx"):
        save(DANCE, tmp_path / "a.bvh", character=hero)
    assert hero.read_bytes() == glb_of(rigged().document)


def changed(**parts):
    return glb_of(rigged().document | parts)


def with_node(index, **parts):
    document = rigged().document
    document["nodes"][index] |= parts
    return glb_of(document)


FLOATS = {"componentType": 5126, "type": "VEC3"}
BROKEN = {
    "empty": (b"", "not binary glTF"),
    "text": (json.dumps(rigged().document).encode(), "not binary glTF"),
    "cut": (changed()[:-9], "cut short"),
    "list": (glb_of([]), "is not a character"),
    "nan": (changed(extras=float("nan")), "is not a character"),
    "deep": (changed(extras=json.loads("[" * 300 + "]" * 300)), "is not a character"),
    "buffer": (changed(buffers=[{"uri": "secret.bin", "byteLength": 4}]), "outside.*secret.bin"),
    "image": (changed(images=[{"uri": "../secret.png"}]), "outside"),
    "disguise": (changed(images=[{"uri": "data:/../secret.png"}]), "outside"),
    "long": (changed(buffers=[{"byteLength": 10**15}]), "beyond"),
    "second": (changed(buffers=[{"byteLength": 253}, {"byteLength": 99}]), "beyond"),
    "view": (changed(bufferViews=[{"buffer": 0, "byteOffset": -4, "byteLength": 8}]), "beyond"),
    "count": (changed(accessors=[FLOATS | {"bufferView": 0, "count": 22}]), "beyond"),
    "sparse": (changed(accessors=[FLOATS | {"count": 10**12}]), "beyond"),
    "cycle": (with_node(5, children=[0]), "do not form a tree"),
    "index": (with_node(5, children=[-1]), "does not hold"),
    "uneven": (with_node(0, scale=[1, 2, 1]), "scaled unevenly"),
    "flat": (with_node(0, scale=[0, 0, 0]), "scaled unevenly"),
    "point": (with_node(11, translation=[0, 0, 0]), "at one place"),
    "far": (with_node(11, translation=[1e300, 0, 0]), "is not a character"),
    "names": (glb_of(rigged(lambda _: SPITE).document), r"lack Mixamo's.*'Armature'"),
    "lacking": (glb_of(rigged(without=("forearm",)).document), "LeftForeArm, RightForeArm"),
    "vrm": (changed(extensions={"VRM": {}}), "'humanoid' is missing"),
}


@pytest.mark.parametrize(("data", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_character_gets_one_clear_line_and_nothing_is_written(tmp_path, data, message):
    (tmp_path / "hero.glb").write_bytes(data)
    with pytest.raises(KinevoxError, match=rf"hero\.glb .*{message}") as error:
        save(DANCE, tmp_path / "a.glb", character=tmp_path / "hero.glb")
    assert str(error.value).isprintable()
    assert [path.name for path in tmp_path.iterdir()] == ["hero.glb"]


def test_a_character_must_be_a_file(tmp_path):
    for path, message in ((tmp_path, "not a file"), (tmp_path / "none.glb", "cannot be read")):
        with pytest.raises(KinevoxError, match=message):
            read_character(path)


@cache
def whole():
    document = as_vrm(1).document | {"accessors": [FLOATS | {"bufferView": 0, "count": 2}]}
    return json.dumps(document | {"animations": [{"name": "Idle"}], "images": [{"bufferView": 0}]})


@given(st.randoms(), st.sampled_from([None, -1, 0, 1e30, 2.5, "", "a", [], [0], [[]], {}, True]))
def test_any_damage_to_its_document_is_refused_or_harmless(tmp_path_factory, random, value):
    part = document = json.loads(whole())
    while True:
        key = random.choice([*part] if isinstance(part, dict) else range(len(part)))
        if not isinstance(part[key], dict | list) or random.random() < 0.25:
            break
        part = part[key]
    part[key], folder = value, tmp_path_factory.mktemp("damaged")
    (folder / "hero.glb").write_bytes(glb_of(document))
    try:
        save(DANCE, folder / "a.glb", character=folder / "hero.glb")
    except KinevoxError as error:
        assert "hero.glb is not a character" in str(error)
    else:
        file = Playback(folder / "a.glb")
        take = file.document["animations"][0]
        assert all(np.isfinite(file.read(each["output"])).all() for each in take["samplers"])


def test_fbx_without_blender_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("kinevox.formats.exports.fbx._INSTALLED", {})
    monkeypatch.setenv("PATH", str(tmp_path))
    for named, message in (("", "none was found"), ("absent", "absent, which is not a program")):
        monkeypatch.setenv("KINEVOX_BLENDER", named)
        with pytest.raises(KinevoxError, match=rf"needs Blender.*{message}.*\.glb"):
            check_output(tmp_path / "a.fbx", None)


def test_a_blender_that_fails_costs_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("KINEVOX_BLENDER", sys.executable)  # which knows none of the options
    (tmp_path / "a.fbx").write_text("mine")
    with pytest.raises(KinevoxError, match=r"Blender could not write .*a\.fbx: its status was 2"):
        save(WALK, tmp_path / "a.fbx", overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


REIMPORT = """
import bpy, json
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.fbx(filepath="a.fbx", anim_offset=0)
scene, heads = bpy.context.scene, []
[rig] = [each for each in scene.objects if each.type == "ARMATURE"]
for frame in range(10):
    scene.frame_set(frame)
    heads.append([[*(rig.matrix_world @ bone.head)] for bone in rig.pose.bones])
names, span = [bone.name for bone in rig.pose.bones], [*rig.animation_data.action.frame_range]
print("FOUND" + json.dumps([names, heads, span, scene.render.fps / scene.render.fps_base]))
"""


@pytest.mark.skipif(not shutil.which("blender"), reason="Blender is not installed")
def test_blender_reads_the_motion_back_from_the_fbx(tmp_path):
    result, body = stepping(10)
    save(result, tmp_path / "own.glb")
    own = Playback(tmp_path / "own.glb")
    own.document["nodes"][-2]["name"] = own.document["materials"][0]["name"] = SPITE
    pngs = [
        cv2.imencode(".png", np.full((4, 4, 3), grey, np.uint8))[1].tobytes() for grey in (9, 99)
    ]
    uris = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in pngs]
    own.document["images"] = [{"uri": uri, "name": "../skin"} for uri in uris]
    own.document["textures"] = [{"source": 0}, {"source": 1}]
    own.document["materials"][0] |= {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, "baseColorFactor": [0.5] * 4},
        "extensions": {"KHR_materials_unlit": {}},
        "normalTexture": {"index": 1},
    }
    (tmp_path / "hero.glb").write_bytes(glb_of(own.document, own.buffer))
    save(at_rate(result, 23.976), tmp_path / "it's $(a).fbx", character=tmp_path / "hero.glb")
    assert read_signature((tmp_path / "it's $(a).fbx").replace(tmp_path / "a.fbx")).intact
    data, blender = (tmp_path / "a.fbx").read_bytes(), shutil.which("blender")
    assert all(png in data for png in pngs)
    assert os.fsencode(tempfile.gettempdir()) not in data
    said = subprocess.check_output(
        [blender, "--background", "--factory-startup", "--python-expr", REIMPORT],
        cwd=tmp_path,
        env=blender_environment(blender),
        text=True,
    )
    names, heads, span, fps = json.loads(said.partition("FOUND")[2].splitlines()[0])
    order = [names.index(bone.mixamo) for bone in [*HUMANOID.values()][:21]]
    assert_allclose(np.array(heads)[:, order], body.places[:, :21], atol=0.002)
    assert_allclose([*span, fps], [0, 9, 23.976], atol=0.02)
