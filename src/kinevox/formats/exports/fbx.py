"""FBX, which has no open specification: an installed Blender converts one person's glTF."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.exports.character import Character
from kinevox.formats.exports.gltf import TAKE, animate, solo_scene
from kinevox.formats.exports.people import clock_of
from kinevox.formats.reading import reading
from kinevox.storage.atomic import writing
from kinevox.storage.signature import BLANK, signing

_VARIABLE = "KINEVOX_BLENDER"
# Where the installers for macOS and Windows put it, which is not on the PATH.
_INSTALLED = {
    "/Applications": "Blender*.app/Contents/MacOS/Blender",
    os.environ.get("PROGRAMFILES", "C:/Program Files"): "Blender Foundation/*/blender.exe",
}
_OPTIONS = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
# The glTF's keys are at this rate, whose times are exact in binary, and the FBX gets the true one.
_IMPORT_FPS = 32
_NEUTRAL = {"rotation": [0, 0, 0, 1], "translation": [0, 0, 0]}
# Runs in Blender, in a temporary folder. Whatever varies comes as an argument.
_SCRIPT = """
import os, sys
import bpy, numpy

folder, take, signature, frames, import_fps, fps = sys.argv[sys.argv.index("--") + 1 :]
if "bool" not in vars(numpy):  # which Blender 3.4 uses, and Debian 12's NumPy lacks
    numpy.bool = bool
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.name, scene.render.fps = take, int(import_fps)
bpy.ops.import_scene.gltf(filepath=os.path.join(folder, "take.glb"), bone_heuristic="TEMPERANCE")
scene.render.fps = max(round(float(fps)), 1)
scene.render.fps_base = scene.render.fps / float(fps)
scene.frame_start, scene.frame_end = 0, int(frames) - 1
scene.frame_set(int(frames))
kinds = {"ARMATURE", "EMPTY", "MESH"}
next(each for each in scene.objects if each.type in kinds)["generator"] = signature
for index, image in enumerate(bpy.data.images):  # FBX tells textures apart by their files' names
    if image.packed_file:
        suffix = {b"\\xff": "jpg", b"R": "webp"}.get(image.packed_file.data[:1], "png")
        image.filepath_raw = os.path.join(folder, f"texture{index}.{suffix}")
bpy.ops.export_scene.fbx(
    filepath=os.path.join(folder, "take.fbx"),
    object_types=kinds,
    apply_scale_options="FBX_SCALE_UNITS",
    mesh_smooth_type="FACE",
    use_mesh_modifiers=False,
    use_custom_props=True,
    add_leaf_bones=False,
    bake_anim_use_nla_strips=False,
    bake_anim_use_all_actions=False,
    bake_anim_simplify_factor=0,
    path_mode="COPY",
    embed_textures=True,
)
"""
_MOST_FRAMES = 1_048_574  # Blender's timeline ends there


def find_blender() -> str:
    named = os.environ.get(_VARIABLE)
    installed = (sorted(Path(root).glob(name))[-1:] for root, name in _INSTALLED.items())
    places = [named] if named else ["blender", *(path for own in installed for path in own)]
    if found := next(filter(None, map(shutil.which, map(str, places))), None):
        return str(Path(found).absolute())
    fault = f"{_VARIABLE} is {named}, which is not a program" if named else "none was found"
    raise KinevoxError(
        f"Writing FBX needs Blender, and {fault}. Install it from blender.org, and put it on the "
        f"PATH or its path in {_VARIABLE}. Or use .glb, which needs nothing."
    )


def write_fbx(result: Result, path: Path, character: Character | None = None) -> None:
    blender, clock = find_blender(), clock_of(result)
    if (frames := len(clock.held_rows())) > _MOST_FRAMES:
        raise KinevoxError(
            f"{path} would have {frames:,} frames, and Blender's limit is {_MOST_FRAMES:,}. "
            "Choose fewer with --frames."
        )
    glb, channels = solo_scene(result, clock, character)
    del glb.document["animations"][1:]
    with reading(Path("The character"), "valid glTF"):
        _simplify_materials(glb.document)
    # Engines take the pose of the frame at which Blender stands for the model's own. So it stands
    # at one more frame, which has the rest pose and is not exported.
    for (node, part), values in channels.items():
        rest = glb.document["nodes"][node].get(part, _NEUTRAL[part])
        channels[node, part] = np.vstack([values, rest])
    animate(glb, channels, _IMPORT_FPS)
    with writing(path), tempfile.TemporaryDirectory(prefix="kinevox-") as folder:
        Path(folder, "take.glb").write_bytes(glb.as_bytes())
        arguments = map(str, [folder, TAKE, BLANK, frames, _IMPORT_FPS, clock.rate])
        _run([blender, *_OPTIONS, "--python-expr", _SCRIPT, "--", *arguments], Path(folder), path)
        data = Path(folder, "take.fbx").read_bytes()
    # Embedded textures name that folder, whose path may hold the user's name.
    for name in {os.fsencode(folder), os.fsencode(Path(folder).as_posix())}:
        data = data.replace(name, b"_" * len(name))
    with signing(path) as temporary:
        temporary.write_bytes(data)


def _simplify_materials(document: dict[str, Any]) -> None:
    """Blender leaves out a colour texture that is unlit, or tinted by a factor or by vertices."""
    textured = set()
    for index, material in enumerate(document.get("materials", [])):
        material.get("extensions", {}).pop("KHR_materials_unlit", None)
        if "baseColorTexture" in (finish := material.get("pbrMetallicRoughness", {})):
            finish.pop("baseColorFactor", None)
            textured.add(index)
    for mesh in document.get("meshes", []):
        for primitive in mesh["primitives"]:
            if primitive.get("material") in textured:
                primitive["attributes"].pop("COLOR_0", None)


def blender_environment(blender: str) -> dict[str, str]:
    """A distribution's Blender takes the first Python on the PATH for its own."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
    folders = [str(Path(blender).resolve().parent), os.environ.get("PATH", os.defpath)]
    return environment | {"PATH": os.pathsep.join(folders)}


def _run(command: list[str], folder: Path, path: Path) -> None:
    environment = blender_environment(command[0])
    try:
        run = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise KinevoxError(f"{command[0]} cannot be run: {error.strerror}.") from error
    if run.returncode or not (folder / "take.fbx").exists():
        lines = (run.stdout + run.stderr).decode(errors="replace").splitlines()
        faults = [repr(line[:300]) for line in lines if re.match(r"\w+Error: ", line)]
        said = faults[-1] if faults else f"its status was {run.returncode}"
        raise KinevoxError(
            f"Blender could not write {path}: {said}. Use Blender 3.4 or later, or export .glb."
        )
