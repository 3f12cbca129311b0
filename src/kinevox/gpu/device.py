"""All that differs between a GPU and the CPU, on which the tests run the rest of this package."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from kinevox.core.errors import KinevoxError

KIND = "cuda"
# Libraries load, compile and reserve memory in their first calls, which a graph cannot record.
_WARM_UPS = 2


def open_device() -> torch.device:
    if not torch.get_device_module(KIND).is_available():
        cause = (
            "it finds none. See that `nvidia-smi` shows one"
            if torch.version.cuda
            else "this build of it has no CUDA. Install one that has"
        )
        raise KinevoxError(
            f"--device cuda needs an NVIDIA GPU that PyTorch can use, and {cause}, or use "
            "--device cpu."
        )
    return torch.device(KIND)


def fuse(module: nn.Module, device: torch.device) -> None:
    """Fuse the memory-bound operations between convolutions, with `torch.compile`."""
    if device.type == "cuda":
        logging.getLogger("kinevox").info("Compiling a network for this GPU.")
        module.compile(dynamic=False)


class CudaGraph:
    """A function of some tensors, recorded once as a CUDA graph and then run by one launch.

    Write into `inputs` and call it. The next call writes over the outputs.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor]) -> None:
        # A graph holds only addresses, so the function's weights must be kept alive here.
        self._function, self.inputs = function, inputs
        self._outputs: Sequence[Tensor] = ()
        self._graph = self._record() if inputs[0].is_cuda else None

    def __call__(self) -> Sequence[Tensor]:
        if self._graph is not None:
            self._graph.replay()
            return self._outputs
        # As a graph would, so that whoever keeps an output too long fails on the CPU as well.
        fresh = self._run()
        self._outputs = self._outputs or fresh
        return [output.copy_(new) for output, new in zip(self._outputs, fresh, strict=True)]

    @torch.no_grad()
    def _run(self) -> Sequence[Tensor]:
        # cuDNN's autotuning would make two runs differ.
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            return self._function(*self.inputs)

    def _record(self) -> torch.cuda.CUDAGraph:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                self._run()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            self._outputs = self._run()
        return graph
