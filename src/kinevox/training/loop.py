"""Fits one network to endless batches, on Lightning."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, Timer
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from kinevox.training.samples import Sample

_CHECKPOINT_EVERY = timedelta(seconds=30)
_WARM_UP = 0.02  # of the steps
_COOL_DOWN = 0.7


@dataclass(frozen=True)
class Job:
    """What to fit a network to, and for how long."""

    name: str
    batch: Callable[[np.random.Generator, int], Sample]
    loss: Callable[..., Tensor]
    batch_size: int
    steps: int
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class Progress:
    """How far a network's training has come."""

    network: str
    step: int
    steps: int
    loss: float  # a running mean


class _Batches(IterableDataset[Sample]):
    """A batch depends only on the seed and its step, so resuming or more workers change nothing."""

    def __init__(self, job: Job, first_step: int) -> None:
        self.job, self.first_step = job, first_step

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        offset, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for step in count(self.first_step + offset, stride):
            yield self.job.batch(np.random.default_rng([self.job.seed, step]), self.job.batch_size)


class _Lesson(lightning.LightningModule):
    def __init__(self, network: nn.Module, job: Job, report: Callable[[Progress], None]) -> None:
        super().__init__()
        self.network, self.job, self.report = network, job, report
        self.running_loss: float | None = None

    def train_dataloader(self) -> DataLoader[Sample]:
        # On a CPU the network needs the cores more than the scenes do.
        workers = 0 if self.device.type == "cpu" else max((os.cpu_count() or 1) - 2, 0)
        return DataLoader(
            _Batches(self.job, self.global_step), batch_size=None, num_workers=workers
        )

    def training_step(self, batch: list[Tensor]) -> Tensor:
        inputs = batch[0]
        if inputs.dim() > 3:  # channels last halves the time of the depth-wise convolutions
            inputs = inputs.movedim(-3, -1).contiguous().movedim(-1, -3)
        loss = self.job.loss(*self.network(inputs), *batch[1:])
        value = loss.item()
        previous = value if self.running_loss is None else self.running_loss
        self.running_loss = 0.99 * previous + 0.01 * value
        self.report(
            Progress(self.job.name, self.global_step + 1, self.job.steps, self.running_loss)
        )
        return loss

    def configure_optimizers(self) -> Any:
        parameters = list(self.parameters())
        groups = [
            {"params": [p for p in parameters if p.dim() in (2, 4)], "weight_decay": 0.02},
            {"params": [p for p in parameters if p.dim() not in (2, 4)], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, self.job.learning_rate, (0.9, 0.98), fused=True)

        def rate(step: int) -> float:
            done = (step + 0.5) / self.job.steps
            return max(min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN), 0)

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }


def fit(
    network: nn.Module,
    job: Job,
    folder: Path,
    *,
    device: str,
    seconds: float | None,
    report: Callable[[Progress], None],
) -> float | None:
    """Train, going on from the checkpoint in `folder` if there is one.

    Returns the seconds that all the steps took, or None if `seconds` ran out first.
    """
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    checkpoint = folder / f"{job.name}.ckpt"
    saver = ModelCheckpoint(
        folder, job.name, train_time_interval=_CHECKPOINT_EVERY, enable_version_counter=False
    )
    timer = Timer()
    deadline = _Deadline(seconds)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Lightning's advice on workers and on resuming mid-epoch does not apply to endless batches.
    with warnings.catch_warnings(action="ignore"):
        trainer = lightning.Trainer(
            accelerator=device,
            devices=1,
            max_steps=job.steps,
            callbacks=[saver, timer, deadline],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        resume = checkpoint if checkpoint.exists() else None
        trainer.fit(_Lesson(network.train(), job, report), ckpt_path=resume, weights_only=True)
        trainer.save_checkpoint(checkpoint)
    return timer.time_elapsed() if trainer.global_step >= job.steps else None


class _Deadline(lightning.Callback):
    """Stops after some seconds of this call. Lightning's own limit also counts earlier calls."""

    def __init__(self, seconds: float | None) -> None:
        self.end = time.monotonic() + (np.inf if seconds is None else seconds)

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: Any) -> None:
        trainer.should_stop |= time.monotonic() > self.end
