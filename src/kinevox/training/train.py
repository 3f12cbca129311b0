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

    recipe: TrainingRecipe
    steps: Mapping[str, int] = field(default_factory=dict)  # by network; 0 keeps that of `start`
    start: Model[Any] | None = None  # go on from this model
    seed: int = 0
    batch_size: int | None = None  # in place of each task's
    learning_rate: float | None = None

    def hyperparameters(self, network: str, default: Hyperparameters) -> Hyperparameters:
        size = self.batch_size or default.batch_size
        steps = self.steps.get(network, max(default.steps * default.batch_size // size, 1))
        rate = self.learning_rate or default.learning_rate
        return replace(default, batch_size=size, learning_rate=rate, steps=steps)


def train(
    plan: Plan,
    folder: Path,
    *,
    machines: Machines | None = None,
    minutes: float | None = None,
    report: Callable[[Progress], None] = lambda _: None,
) -> Model[Any] | None:
    """Train, or go on from where the same plan stopped. None means that the minutes ran out."""
    recipe, start, machines = plan.recipe, plan.start, machines or Machines()
    if start is None and 0 in plan.steps.values():
        raise KinevoxError("A network with 0 steps needs weights to keep. Name them with --start.")
    if machines.accelerator == "cuda" and not torch.cuda.is_available():
        raise KinevoxError(
            "PyTorch finds no CUDA GPU. Install its CUDA build, or use --device cpu."
        )
    _claim(folder, plan)
    end = None if minutes is None else time.monotonic() + 60 * minutes
    model, networks = Model(recipe.kind, folder, recipe.preset), []
    torch.manual_seed(plan.seed)
    for index, task in enumerate(recipe.tasks(start)):
        name, hyperparameters = task.name, plan.hyperparameters(task.name, task.hyperparameters)
        history = model.training[name] = []
        if start is not None and (
            not hyperparameters.steps or recipe.is_compatible(name, start.preset)
        ):
            load_onnx(task.network, start.path(name))
            history += start.training[name]
        if hyperparameters.steps:
            seconds = fit(
                replace(task, hyperparameters=hyperparameters),
                (plan.seed * len(recipe.kind.networks) + index) * 1000 + len(history),
                folder / "checkpoints",
                machines=machines,
                seconds=None if end is None else end - time.monotonic(),
                report=report,
            )
            if seconds is None:
                return None
            size = hyperparameters.batch_size * machines.devices * machines.nodes
            record = {"steps": hyperparameters.steps, "batch_size": size, "seed": plan.seed}
            history.append(record | recipe.describe_data() | {"seconds": round(seconds)})
            rank_zero_only(save_onnx)(task.network, model.path(name))
        elif start is not None:
            rank_zero_only(shutil.copyfile)(start.path(name), model.path(name))
        networks.append(task.network.cpu().eval())
        torch.manual_seed(plan.seed)
    model.validation.update(recipe.validate(networks))
    rank_zero_only(_write)(recipe.kind.index(folder), model.index())
    return model


def _claim(folder: Path, plan: Plan) -> None:
    """Make sure that the model is new to `folder` or this plan's, so no work is mixed or lost."""
    kind = plan.recipe.kind
    options = vars(plan) | {"start": plan.start and plan.start.training}
    del options["recipe"]
    data = plan.recipe.describe_data() | {"preset": asdict(plan.recipe.preset)}
    # Stored checkpoints have the recipe under this key, and resume only on the same text.
    text = json.dumps({"course": data} | options, indent=2)
    path = kind.index(folder / "checkpoints")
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
