"""Trained networks as PyTorch modules on the GPU."""

from copy import deepcopy
from threading import Lock
from typing import Any

import torch
from torch import Tensor, nn

from kinevox.core.arrays import Floats
from kinevox.gpu.device import CudaGraph
from kinevox.inference.weights import Model
from kinevox.networks.backbone import BackboneNetwork, DepthEstimator
from kinevox.networks.depth import DepthNetwork
from kinevox.networks.detection import DetectionNetwork
from kinevox.networks.loading import load_onnx
from kinevox.networks.localisation import LocalisationNetwork
from kinevox.networks.motion_prior import MotionPriorNetwork

# Each network's class, and the part of it that runs in half precision. What turns its features
# into positions and depths stays in full precision.
NETWORKS: dict[str, tuple[Any, str | None]] = {
    "depth": (DepthNetwork, None),
    "detection": (DetectionNetwork, "edn"),
    "localisation": (LocalisationNetwork, "edn"),
    "motion": (MotionPriorNetwork, None),
    "backbone": (BackboneNetwork, "extractor"),
    "depth-estimator": (DepthEstimator, "extractor"),
}
# The stage estimates the next frame's depths in another thread, and PyTorch records one graph at
# a time.
_GRAPH_LOCK = Lock()


def load(model: Model[Any], name: str, device: torch.device) -> Any:
    """One of a model's networks, with the weights of its ONNX file."""
    build, part = NETWORKS[name]
    network = build(model.preset)
    load_onnx(network, model.path(name))
    if part:
        setattr(network, part, _HalfPrecision(getattr(network, part)))
    return network.to(device, memory_format=torch.channels_last).eval().requires_grad_(False)


def download(tensor: Tensor) -> Any:
    """A copy as an array. It waits for the GPU."""
    return tensor.to("cpu", copy=True).numpy()


class _HalfPrecision(nn.Module):
    """Batch normalisation keeps its full precision, as a variance may lie beyond float16."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        parts = module.named_modules()
        norms = {name: deepcopy(part) for name, part in parts if isinstance(part, nn.BatchNorm2d)}
        self.module = module.half()
        for name, norm in norms.items():
            module.set_submodule(name, norm)

    def forward(self, maps: Tensor) -> Tensor:
        return self.module(maps.to(torch.float16, memory_format=torch.channels_last)).float()


class Batched:
    """A network for batches of any size. A graph has one size, so each power of two gets one."""

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self._network, self._device = network, device
        self._graphs: dict[int, CudaGraph] = {}

    def __call__(self, batch: Tensor) -> list[Floats]:
        """Each output, for a batch of at least one sample."""
        size = 1 << (len(batch) - 1).bit_length()
        with _GRAPH_LOCK:
            if size not in self._graphs:
                blank = torch.zeros(size, *batch.shape[1:], device=self._device)
                self._graphs[size] = CudaGraph(self._network, [blank])
            graph = self._graphs[size]
            graph.inputs[0][: len(batch)].copy_(batch, non_blocking=True)
            return [download(output[: len(batch)]) for output in graph()]
