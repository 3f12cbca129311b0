"""Networks to and from the ONNX files that the package ships."""

import contextlib
import io
import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from kinevox.core.errors import KinevoxError
from kinevox.formats.atomic import replacing


def save_onnx(network: nn.Module, path: Path) -> None:
    """Export for one sample. Nothing is folded, so `load_onnx` can go on training from the file."""
    network = network.cpu().to(memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        example = (torch.zeros(1, *network.input_shape),)
        program = torch.onnx.export(network, example, dynamo=True, optimize=False, opset_version=18)
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained.
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    with replacing(path) as temporary:
        onnx.save(model, temporary)


def load_onnx(network: nn.Module, path: Path) -> None:
    """Set a network's parameters from its export."""
    stored = {
        tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load(path).graph.initializer
    }
    state = network.state_dict()
    for name, tensor in state.items():
        if tensor.is_floating_point():
            if name not in stored or stored[name].shape != tensor.shape:
                raise KinevoxError(
                    f"{path} is a network of another shape. Start from weights of the same preset."
                )
            state[name] = stored[name]
    network.load_state_dict(state)
