"""Networks as the ONNX files that the package ships."""

import contextlib
import io
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch

from kinevox.networks.blazepose_trunk import BlazePoseTrunk
from kinevox.storage.atomic import replacing

# A larger network is stored in half precision.
_FULL_PRECISION_BYTES = 4_000_000


def save_onnx(network: Any, path: Path) -> None:
    """Export for one sample. Nothing is folded, so `load_onnx` can go on training from the file."""
    network = network.cpu().to(memory_format=torch.contiguous_format).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        example = (torch.zeros(1, *network.input_shape),)
        program = torch.onnx.export(network, example, dynamo=True, optimize=False, opset_version=18)
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, and with them the paths of the machine that trained.
    graph = model.graph
    _leave_out_trunk(network, graph)
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    if sum(len(tensor.raw_data) for tensor in graph.initializer) > _FULL_PRECISION_BYTES:
        _store_half_precision(graph)
    with replacing(path) as temporary:
        onnx.save(model, temporary)


def _leave_out_trunk(network: Any, graph: onnx.GraphProto) -> None:
    """BlazePose's weights are Google's to distribute. They become inputs, in their own order."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for prefix, module in network.named_modules():
        if isinstance(module, BlazePoseTrunk):
            for name, _ in module.named_parameters(prefix):
                tensor = stored[name]
                described = onnx.helper.make_tensor_value_info(name, tensor.data_type, tensor.dims)
                graph.input.append(described)
                graph.initializer.remove(tensor)


def _store_half_precision(graph: onnx.GraphProto) -> None:
    """Keep the kernels as 16-bit floats, which are cast back when the network is loaded."""
    kernels = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 4}
    kernels = {name: tensor for name, tensor in kernels.items() if name.endswith(".weight")}
    for node in graph.node:
        node.input[:] = [f"{name}.full" if name in kernels else name for name in node.input]
    for name, tensor in kernels.items():
        halved = onnx.numpy_helper.to_array(tensor).astype("float16")
        tensor.CopyFrom(onnx.numpy_helper.from_array(halved, name))
        graph.node.insert(
            0, onnx.helper.make_node("Cast", [name], [f"{name}.full"], to=onnx.TensorProto.FLOAT)
        )
    graph.ClearField("value_info")
