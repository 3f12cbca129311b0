"""Trains a model's networks in turn, and writes them to a folder of weights."""

import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.utilities import rank_zero_only

from kinevox.core.errors import KinevoxError
from kinevox.inference.weights import Model
from kinevox.networks.loading import load_onnx
from kinevox.storage.atomic import replacing
from kinevox.training.export import save_onnx
from kinevox.training.loop import Machines, Progress, fit
from kinevox.training.recipe import Hyperparameters, TrainingRecipe


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides what the trained weights will be."""

    course: TrainingRecipe
    steps: Mapping[str, int] = field(default_factory=dict)  # by network; 0 keeps that of `start`
    start: Model[Any] | None = None  # go on from this model
    seed: int = 0
    batch_size: int | None = None  # in place of each recipe's
    learning_rate: float | None = None

    def recipe(self, network: str, usual: Hyperparameters) -> Hyperparameters:
        size = self.batch_size or usual.batch_size
        steps = self.steps.get(network, max(usual.steps * usual.batch_size // size, 1))
        rate = self.learning_rate or usual.learning_rate
        return replace(usual, batch_size=size, learning_rate=rate, steps=steps)


def train(
    plan: Plan,
    folder: Path,
    *,
    machines: Machines | None = None,
    minutes: float | None = None,
    report: Callable[[Progress], None] = lambda _: None,
) -> Model[Any] | None:
    """Train, or go on from where the same plan stopped. None means that the minutes ran out."""
    course, start, machines = plan.course, plan.start, machines or Machines()
    if start is None and 0 in plan.steps.values():
        raise KinevoxError("A network with 0 steps needs weights to keep. Name them with --start.")
    if machines.accelerator == "cuda" and not torch.cuda.is_available():
        raise KinevoxError(
            "PyTorch finds no CUDA GPU. Install its CUDA build, or use --device cpu."
        )
    _claim(folder, plan)
    end = None if minutes is None else time.monotonic() + 60 * minutes
    model, networks = Model(course.kind, folder, course.preset), []
    torch.manual_seed(plan.seed)
    for index, lesson in enumerate(course.lessons(start)):
        name, recipe = lesson.name, plan.recipe(lesson.name, lesson.recipe)
        history = model.training[name] = []
        if start is not None and (not recipe.steps or course.fits(name, start.preset)):
            load_onnx(lesson.network, start.path(name))
            history += start.training[name]
        if recipe.steps:
            seconds = fit(
                replace(lesson, recipe=recipe),
                (plan.seed * len(course.kind.networks) + index) * 1000 + len(history),
                folder / "checkpoints",
                machines=machines,
                seconds=None if end is None else end - time.monotonic(),
                report=report,
            )
            if seconds is None:
                return None
            size = recipe.batch_size * machines.devices * machines.nodes
            record = {"steps": recipe.steps, "batch_size": size, "seed": plan.seed}
            history.append(record | course.described() | {"seconds": round(seconds)})
            rank_zero_only(save_onnx)(lesson.network, model.path(name))
        elif start is not None:
            rank_zero_only(shutil.copyfile)(start.path(name), model.path(name))
        networks.append(lesson.network.cpu().eval())
        torch.manual_seed(plan.seed)
    model.validation.update(course.validate(networks))
    rank_zero_only(_write)(course.kind.index(folder), model.index())
    return model


def _claim(folder: Path, plan: Plan) -> None:
    """Make sure that the model is new to `folder` or this plan's, so no work is mixed or lost."""
    kind = plan.course.kind
    described = vars(plan) | {
        "course": plan.course.described() | {"preset": asdict(plan.course.preset)},
        "start": plan.start and plan.start.training,
    }
    text, path = json.dumps(described, indent=2), kind.index(folder / "checkpoints")
    if path.exists() and path.read_text(encoding="utf-8") != text:
        raise KinevoxError(
            f"{folder} holds training with other settings (see {path}). Repeat those settings to "
            "resume it, or name a new folder."
        )
    if not path.exists():
        if any((folder / f"{network}.onnx").exists() for network in kind.networks):
            raise KinevoxError(f"{folder} already holds a {kind.name} model. Name a new folder.")
        _write(path, text)


def _write(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
