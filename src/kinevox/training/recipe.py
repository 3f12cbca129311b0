"""What it takes to train one kind of model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from kinevox.inference.weights import Kind, Model


@dataclass(frozen=True)
class Hyperparameters:
    """One network's batch size, optimiser and learning rate schedule."""

    batch_size: int
    learning_rate: float
    steps: int
    # Fractions of the steps at which plain Adam's rate drops tenfold, as in the papers. None means
    # AdamW with warm-up and linear decay, which gets further in a short run.
    drops: tuple[float, ...] | None = None
    optimizer: type[torch.optim.AdamW] = torch.optim.AdamW


def as_tensors(batch: Sequence[Any], device: torch.device) -> list[Tensor]:
    return [torch.as_tensor(part, device=device) for part in batch]


@dataclass(frozen=True, eq=False)
class TrainingTask:
    """One network, and what it is fitted to."""

    name: str
    network: nn.Module
    hyperparameters: Hyperparameters
    batch: Callable[[np.random.Generator, int], Any]  # runs on the CPU, in workers if there are any
    loss: Callable[..., Tensor]  # takes the network's outputs, then the rest of the batch
    # From a batch to the network's input and the rest, on the device that trains.
    prepare: Callable[[Any, torch.device], Sequence[Tensor]] = as_tensors


class TrainingRecipe(Protocol):
    """How one model's networks are trained and validated."""

    @property
    def kind(self) -> Kind[Any]: ...

    @property
    def preset(self) -> Any: ...

    def describe_data(self) -> dict[str, Any]:
        """Its data, as plain values that tell it from other data."""

    def tasks(self, start: Model[Any] | None) -> Iterator[TrainingTask]:
        """Each is trained before the next is asked for, which may build on it."""

    def is_compatible(self, network: str, preset: Any) -> bool:
        """Whether that network has the same shape in another preset."""

    def validate(self, networks: Sequence[nn.Module]) -> dict[str, Any]:
        """The trained networks' errors on held-out samples."""
