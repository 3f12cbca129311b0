"""A network's parameters, from its ONNX export."""

from pathlib import Path

import onnx
import torch
from torch import nn

from kinevox.core.errors import KinevoxError


def load_onnx(network: nn.Module, path: Path, parts: tuple[str, ...] = ("",)) -> None:
    """Set a network's parameters from an export: those whose names begin as one of `parts`."""
    graph = onnx.load(path).graph
    stored = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in graph.initializer
    }
    left_out = {given.name for given in graph.input}  # a frozen trunk, which loads itself
    state = network.state_dict()
    for name, tensor in state.items():
        if tensor.is_floating_point() and name.startswith(parts) and name not in left_out:
            if name not in stored or stored[name].shape != tensor.shape:
                raise KinevoxError(
                    f"{path} is a network of another shape. Start from weights of the same preset."
                )
            state[name] = stored[name]
    network.load_state_dict(state)
