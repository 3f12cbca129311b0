"""Fits one network to endless batches, on Lightning."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any, Literal

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, Timer
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from kinevox.training.recipe import TrainingTask

_CHECKPOINT_EVERY = timedelta(seconds=30)
_WARM_UP = 0.02  # of the steps
_COOL_DOWN = 0.7  # of the steps, over which the rate decays linearly


@dataclass(frozen=True)
class Machines:
    """Where to train. Each device takes a whole batch of its own."""

    accelerator: str = "auto"
    devices: int = 1  # on each machine
    nodes: int = 1
    precision: Literal["32-true", "16-mixed", "bf16-mixed"] = "32-true"


@dataclass(frozen=True)
class Progress:
    """How far a network's training has come."""

    network: str
    step: int
    steps: int
    loss: float  # a running mean


class _Batches(IterableDataset[Any]):
    """A batch depends only on the seed and its step, so resuming or more workers change nothing."""

    def __init__(self, task: TrainingTask, seed: int, first_step: int, rank: int) -> None:
        self.make, self.size = task.batch, task.hyperparameters.batch_size
        self.seed, self.first_step, self.rank = seed, first_step, rank

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        offset, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for step in count(self.first_step + offset, stride):
            yield self.make(np.random.default_rng([self.seed, step, self.rank]), self.size)


class _Module(lightning.LightningModule):
    def __init__(self, task: TrainingTask, seed: int, report: Callable[[Progress], None]) -> None:
        super().__init__()
        self.network, self.task, self.seed, self.report = task.network, task, seed, report
        self.running_loss: float | None = None

    def train_dataloader(self) -> DataLoader[Any]:
        # On a CPU the network needs the cores more than the batches do.
        spare = 0 if self.device.type == "cpu" else max((os.cpu_count() or 1) - 2, 0)
        batches = _Batches(self.task, self.seed, self.global_step, self.global_rank)
        return DataLoader(batches, batch_size=None, num_workers=spare // self.trainer.num_devices)

    def transfer_batch_to_device(
        self, batch: Any, device: torch.device, dataloader_idx: int
    ) -> Sequence[Tensor]:
        return self.task.prepare(batch, device)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        inputs = batch[0]
        if inputs.dim() > 3:  # channels last halves the time of the depth-wise convolutions
            inputs = inputs.movedim(-3, -1).contiguous().movedim(-1, -3)
        outputs = [output.float() for output in self.network(inputs)]
        with torch.autocast(self.device.type, enabled=False):
            loss = self.task.loss(*outputs, *batch[1:])
        value = loss.item()
        previous = value if self.running_loss is None else self.running_loss
        self.running_loss = 0.99 * previous + 0.01 * value
        if self.trainer.is_global_zero:
            done, steps = self.global_step + 1, self.task.hyperparameters.steps
            self.report(Progress(self.task.name, done, steps, self.running_loss))
        return loss

    def configure_optimizers(self) -> Any:
        settings = self.task.hyperparameters
        parameters = [p for p in self.parameters() if p.requires_grad]
        decay = 0.02 if settings.drops is None else 0.0
        groups = [
            {"params": [p for p in parameters if p.dim() in (2, 4)], "weight_decay": decay},
            {"params": [p for p in parameters if p.dim() not in (2, 4)], "weight_decay": 0.0},
        ]
        betas = (0.9, 0.98 if settings.drops is None else 0.999)
        optimizer = settings.optimizer(groups, settings.learning_rate, betas, fused=True)

        def factor(step: int) -> float:
            done = (step + 0.5) / settings.steps
            if settings.drops is not None:
                return 0.1 ** sum(done > drop for drop in settings.drops)
            return max(min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN), 0)

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }


def fit(
    task: TrainingTask,
    seed: int,
    folder: Path,
    *,
    machines: Machines,
    seconds: float | None,
    report: Callable[[Progress], None],
) -> float | None:
    """Train, going on from the checkpoint in `folder` if there is one.

    Returns the seconds that all the steps took, or None if `seconds` ran out first.
    """
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    checkpoint = folder / f"{task.name}.ckpt"
    saver = ModelCheckpoint(
        folder, task.name, train_time_interval=_CHECKPOINT_EVERY, enable_version_counter=False
    )
    timer = Timer()
    task.network.to(memory_format=torch.channels_last).train()
    # Lightning's advice on workers and on resuming mid-epoch does not apply to endless batches.
    with warnings.catch_warnings(action="ignore"), _flushing_denormals():
        trainer = lightning.Trainer(
            accelerator=machines.accelerator,
            devices=machines.devices,
            num_nodes=machines.nodes,
            # Some trunks have branches whose output goes unread.
            strategy="auto"
            if machines.devices * machines.nodes == 1
            else "ddp_find_unused_parameters_true",
            precision=machines.precision,
            max_steps=task.hyperparameters.steps,
            callbacks=[saver, timer, _Deadline(seconds)],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        resume = checkpoint if checkpoint.exists() else None
        trainer.fit(_Module(task, seed, report), ckpt_path=resume, weights_only=True)
        trainer.save_checkpoint(checkpoint)
    return timer.time_elapsed() if trainer.global_step >= task.hyperparameters.steps else None


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """A softmax's far tail would slow a CPU by a tenth. The mode would hold for NumPy too."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class _Deadline(lightning.Callback):
    """Stops after some seconds of this call. Lightning's own limit also counts earlier calls."""

    def __init__(self, seconds: float | None) -> None:
        self.end = time.monotonic() + (np.inf if seconds is None else seconds)

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: Any) -> None:
        trainer.should_stop |= trainer.strategy.broadcast(time.monotonic() > self.end)
