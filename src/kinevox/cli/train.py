"""`kinevox train`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from kinevox.cli.console import console, progress_bar
from kinevox.cli.data import open_data, open_photos
from kinevox.cli.options import CamerasOption, FootageOption, camera_names
from kinevox.core.errors import KinevoxError
from kinevox.core.extras import needs_extra
from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS, DepthMaps
from kinevox.core.preset import PRESETS, DecayMode, MotionPreset, with_decay, with_edn
from kinevox.inference.weights import BACKBONE, KINDS, LIMB_DEPTH, MOTION, VOXEL, Kind, Weights

if TYPE_CHECKING:
    from kinevox.core.rig import Rig
    from kinevox.training.motions import MotionBank
    from kinevox.training.recipe import TrainingRecipe
    from kinevox.training.scenes import Scenes

_PRESETS: dict[str, dict[str, Any]] = {
    VOXEL.name: PRESETS,
    MOTION.name: {"default": MotionPreset()},
    LIMB_DEPTH.name: LIMB_PRESETS,
    BACKBONE.name: BACKBONE_PRESETS,
}
_VOXEL, _IMAGES, _MACHINES = "The voxel networks", "The image networks", "Machines"


def train(
    data: Annotated[
        list[Path],
        Argument(help="A motion bank, public data sets, or results (.npz) of your own footage."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A folder for the weights and checkpoints.")
    ],
    model: Annotated[Literal["voxel", "motion", "limb-depth", "backbone"], Option()] = "voxel",
    preset: Annotated[
        Literal["default", "paper", "paper-hrnet"] | None,
        Option(show_default="that of --start, or default"),
    ] = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="N,...", help="Steps for each of the model's networks. 0 keeps one as it is."
        ),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="DIR", help="Go on from these weights, or from `shipped`.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    batch_size: Annotated[int | None, Option(min=2, help="For each device.")] = None,
    learning_rate: Annotated[float | None, Option(min=1e-8, max=1)] = None,
    minutes: Annotated[
        float | None, Option(min=0, help="Stop after this long. The same command resumes.")
    ] = None,
    decay: Annotated[
        DecayMode | None, Option(help="How rays fade with depth.", rich_help_panel=_VOXEL)
    ] = None,
    sigma_mm: Annotated[
        float | None, Option(min=1, help="The root decay's sigma.", rich_help_panel=_VOXEL)
    ] = None,
    edn: Annotated[
        Literal["a", "b", "c", "d", "e", "f"] | None,
        Option(help="A row of the paper's Table 4.", rich_help_panel=_VOXEL),
    ] = None,
    calibration: Annotated[
        Path | None, Option(help="Train for the rig in this file alone.", rich_help_panel=_VOXEL)
    ] = None,
    heatmaps: Annotated[
        Literal["generated", "backbone"] | None,
        Option(
            help="Learn from simulated keypoints, or from the backbone's reading of renders.",
            show_default="generated",
            rich_help_panel=_VOXEL,
        ),
    ] = None,
    cameras: CamerasOption = None,
    recording: FootageOption = None,
    depth_maps: Annotated[
        DepthMaps | None, Option(help="The limb depth model's targets.", rich_help_panel=_IMAGES)
    ] = None,
    no_heatmaps: Annotated[
        bool,
        Option("--no-heatmaps", help="Leave its heatmaps unsupervised.", rich_help_panel=_IMAGES),
    ] = False,
    backgrounds: Annotated[
        Path | None,
        Option(
            help="Photos with nobody in them, to render people before.", rich_help_panel=_IMAGES
        ),
    ] = None,
    scratch: Annotated[
        bool,
        Option(
            "--scratch", help="Start ImageNet trunks from random weights.", rich_help_panel=_IMAGES
        ),
    ] = False,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(rich_help_panel=_MACHINES)] = "auto",
    devices: Annotated[int, Option(min=1, help="On each machine.", rich_help_panel=_MACHINES)] = 1,
    nodes: Annotated[int, Option(min=1, help="Machines.", rich_help_panel=_MACHINES)] = 1,
    precision: Annotated[
        Literal["32-true", "16-mixed", "bf16-mixed"], Option(rich_help_panel=_MACHINES)
    ] = "32-true",
) -> None:
    """Train any of the networks. The same command resumes."""
    needs_extra("train", "Training", "torch", "lightning", "onnx", "onnxscript", "timm")
    from kinevox.training.image_recipes import image_recipe
    from kinevox.training.loop import Machines
    from kinevox.training.motions import MotionBank
    from kinevox.training.prior_recipe import PriorRecipe
    from kinevox.training.scenes import Scenes
    from kinevox.training.train import Plan
    from kinevox.training.train import train as run_plan
    from kinevox.training.voxel_recipe import VoxelRecipe

    kind = KINDS[model]
    _only_for(
        VOXEL,
        kind,
        decay=decay,
        sigma_mm=sigma_mm,
        edn=edn,
        calibration=calibration,
        heatmaps=heatmaps,
    )
    _only_for(LIMB_DEPTH, kind, depth_maps=depth_maps, no_heatmaps=no_heatmaps)
    if (preset or "default") not in _PRESETS[model]:
        known = " or ".join(_PRESETS[model])
        raise KinevoxError(f"The {model} model has no preset {preset}. Choose {known}.")
    counts = _steps(steps, kind)
    first = (
        None
        if start is None
        else Weights.open(None if start == "shipped" else Path(start)).model(kind)
    )
    chosen = first.preset if first and not preset else _PRESETS[model][preset or "default"]
    if kind is VOXEL:
        chosen = with_edn(with_decay(chosen, decay, sigma_mm and sigma_mm / 1000), edn)
        scenes = Scenes(_bank(data), _rig(calibration, cameras))
        if heatmaps == "backbone":
            scenes = _filmed(scenes, output)
        recipe: TrainingRecipe = VoxelRecipe(chosen, scenes)
    elif kind is MOTION:
        # It learns to follow the voxel networks that it will run with.
        voxel = Weights.open(output if VOXEL.index(output).exists() else None).model(VOXEL)
        recipe = PriorRecipe(chosen, _bank(data), MotionBank.load(data[0], "val"), voxel)
    else:
        if kind is LIMB_DEPTH:
            supervised = chosen.heatmaps and not no_heatmaps
            chosen = replace(
                chosen, depth_maps=depth_maps or chosen.depth_maps, heatmaps=supervised
            )
        opened = [open_data(path, "train", cameras, recording) for path in data]
        recipe = image_recipe(
            chosen,
            opened,
            lambda index: open_data(data[index], "val", cameras, recording),
            pretrained=not scratch,
            backgrounds=open_photos(backgrounds) if backgrounds else (),
        )
    with progress_bar(None, "Starting") as bar:
        trained = run_plan(
            Plan(recipe, counts, first, seed, batch_size, learning_rate),
            output,
            machines=Machines(device, devices, nodes, precision),
            minutes=minutes,
            report=lambda at: bar(at.step, f"{at.network}, loss {at.loss:.3f}", at.steps),
        )
    if trained is None:
        console.print(f"Stopped after {minutes:g} minutes. Run the same command to go on.")
    else:
        detector = "" if kind in (VOXEL, MOTION) else f" --detector {model}"
        console.print(
            f"Wrote {output}. Use it with: kinevox run RECORDING{detector} --weights {output}"
        )


def _only_for(kind: Kind[Any], chosen: Kind[Any], **options: object) -> None:
    given = [name.replace("_", "-") for name, value in options.items() if value]
    if given and chosen is not kind:
        raise KinevoxError(f"--{given[0]} is for --model {kind.name}. Leave it out.")


def _steps(text: str | None, kind: Kind[Any]) -> dict[str, int]:
    if text is None:
        return {}
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != len(kind.networks) or not all(part.isdecimal() for part in parts):
        raise KinevoxError(
            f"--steps {text} is not a count for each of: {', '.join(kind.networks)}. Write it as "
            f"{','.join(['5000'] * len(kind.networks))}."
        )
    return dict(zip(kind.networks, map(int, parts), strict=True))


def _bank(data: list[Path]) -> "MotionBank":
    from kinevox.training.motions import MotionBank

    if len(data) > 1:
        raise KinevoxError("This model learns from one motion bank. Name one, or add --model.")
    if MotionBank.is_in(data[0]) or not any(data[0].glob("**/hdPose3d_stage1_coco19")):
        return MotionBank.load(data[0], "train")
    from kinevox.datasets.panoptic import panoptic_poses

    return MotionBank.of_poses(
        "CMU Panoptic", [clip.joints for clip in panoptic_poses(data[0], "train")]
    )


def _filmed(scenes: "Scenes", output: Path) -> "Scenes":
    """By the backbone in the output folder, or else the shipped one."""
    from kinevox.detectors.backbone import Backbone
    from kinevox.training.filmed_scenes import FilmedScenes

    backbone = Weights.open(output if BACKBONE.index(output).exists() else None).model(BACKBONE)
    return FilmedScenes(scenes.bank, scenes.rig, open_backbone=partial(Backbone, backbone))


def _rig(calibration: Path | None, cameras: str | None) -> "Rig | None":
    if calibration is None:
        return None
    from kinevox.datasets.dataset import chosen_cameras
    from kinevox.formats.calibrations import read_calibration

    rig = read_calibration(calibration).rig
    if rig.unknown:
        raise KinevoxError(
            f"{calibration} does not state its {' or '.join(sorted(rig.unknown))}. Give a "
            "calibration in metres with a known up."
        )
    names = chosen_cameras(calibration, camera_names(cameras), rig.names)
    return replace(rig, cameras=tuple(c for c in rig.cameras if c.name in names)).upright()
