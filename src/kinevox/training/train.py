"""Trains the voxel stage's networks in turn, and writes a folder of weights."""

import json
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.preset import PRESETS, Preset
from kinevox.core.rig import Rig
from kinevox.core.weights import INDEX, NETWORKS, Weights
from kinevox.formats.atomic import replacing
from kinevox.networks.depth import DepthNetwork
from kinevox.networks.detection import DetectionNetwork
from kinevox.networks.localisation import LocalisationNetwork
from kinevox.training import losses
from kinevox.training.export import load_onnx, save_onnx
from kinevox.training.loop import Job, Progress, fit
from kinevox.training.motions import MotionBank
from kinevox.training.samples import Samples
from kinevox.training.scenes import Scenes


@dataclass(frozen=True)
class _Recipe:
    network: Callable[[Preset], nn.Module]
    loss: Callable[..., Tensor]
    batch_size: int
    steps: int
    learning_rate: float


_RECIPES = {
    "depth": _Recipe(DepthNetwork, losses.depth_loss, 384, 30_000, 1.2e-3),
    "detection": _Recipe(DetectionNetwork, losses.detection_loss, 16, 5_000, 8e-3),
    "localisation": _Recipe(LocalisationNetwork, losses.localisation_loss, 8, 20_000, 6e-3),
}


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides what the trained weights will be."""

    motions: Path
    preset: Preset = PRESETS["default"]
    steps: Mapping[str, int] = field(default_factory=dict)  # by network; 0 keeps that of `start`
    start: Weights | None = None  # go on from these weights
    rig: Rig | None = None  # train for this rig alone
    seed: int = 0
    batch_scale: int = 1  # times the usual batch sizes, to fill a GPU


def train(
    plan: Plan,
    folder: Path,
    *,
    device: str = "auto",
    minutes: float | None = None,
    report: Callable[[Progress], None] = lambda _: None,
) -> Weights | None:
    """Train, or go on from where the same plan stopped. None means that the minutes ran out."""
    steps = {name: plan.steps.get(name, _RECIPES[name].steps) for name in NETWORKS}
    if plan.start is None and 0 in steps.values():
        raise KinevoxError("A network with 0 steps needs weights to keep. Name them with --start.")
    if device == "cuda" and not torch.cuda.is_available():
        raise KinevoxError(
            "PyTorch finds no CUDA GPU. Install its CUDA build, or use --device cpu."
        )
    scenes = Scenes(MotionBank.load(plan.motions, "train"), plan.rig and plan.rig.upright())
    _claim(folder, plan, steps)
    end = None if minutes is None else time.monotonic() + 60 * minutes
    weights, samples = Weights(folder, plan.preset, {}), Samples(scenes, plan.preset)
    for index, name in enumerate(NETWORKS):
        recipe = _RECIPES[name]
        torch.manual_seed(plan.seed)
        network = recipe.network(plan.preset)
        history = weights.training[name] = []
        if plan.start is not None and (not steps[name] or _fits(name, plan.start, plan.preset)):
            load_onnx(network, plan.start.path(name))
            history += plan.start.training[name]
        if steps[name]:
            size = recipe.batch_size * plan.batch_scale
            seed = (plan.seed * len(NETWORKS) + index) * 1000 + len(history)
            job = Job(
                name,
                getattr(samples, name),
                recipe.loss,
                size,
                steps[name],
                recipe.learning_rate,
                seed,
            )
            left = None if end is None else end - time.monotonic()
            seconds = fit(
                network, job, folder / "checkpoints", device=device, seconds=left, report=report
            )
            if seconds is None:
                return None
            record = {"steps": job.steps, "batch_size": size, "seed": plan.seed}
            history.append(record | {"seconds": round(seconds)})
            save_onnx(network, weights.path(name))
        elif plan.start is not None:
            shutil.copyfile(plan.start.path(name), weights.path(name))
        if name == "depth":
            samples = replace(samples, depth_model=partial(_run, network.cpu().eval()))
    with replacing(folder / INDEX) as temporary:
        temporary.write_text(weights.index(), encoding="utf-8")
    return weights


def _fits(name: str, weights: Weights, preset: Preset) -> bool:
    """Whether the weights have that network, in the shape that the preset asks for."""
    shape = "depth_width" if name == "depth" else name
    return name in weights.training and getattr(weights.preset, shape) == getattr(preset, shape)


def _run(network: nn.Module, features: Floats) -> Sequence[Floats]:
    with torch.inference_mode():
        return [output.numpy() for output in network(torch.from_numpy(features))]


def _claim(folder: Path, plan: Plan, steps: dict[str, int]) -> None:
    """Make sure that `folder` is new or holds this plan's work, so that none is mixed or lost."""
    described: dict[str, Any] = {
        "motions": plan.motions.resolve().name,
        "preset": asdict(plan.preset),
        "steps": steps,
        "start": plan.start and plan.start.training,
        "rig": plan.rig and plan.rig.upright().frustums.round(4).tolist(),
        "seed": plan.seed,
        "batch_scale": plan.batch_scale,
    }
    text, path = json.dumps(described, indent=2), folder / "checkpoints" / "plan.json"
    if path.exists() and path.read_text(encoding="utf-8") != text:
        raise KinevoxError(
            f"{folder} holds training with other settings (see {path}). Repeat those settings to "
            "resume it, or name a new folder."
        )
    if not path.exists():
        if any(folder.glob("*.onnx")):
            raise KinevoxError(f"{folder} already holds weights. Name a new folder.")
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8")
