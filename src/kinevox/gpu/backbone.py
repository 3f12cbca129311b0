"""The backbone and the Depth Estimator on the GPU. Only the peaks are copied back to the host.

A test holds it equal to the CPU's runner in `kinevox.detectors.backbone`.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, max_pool2d

from kinevox.core.arrays import Floats, Mask
from kinevox.core.image_presets import BackbonePreset
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS, MIRROR
from kinevox.detectors.backbone import MAX_PEAKS, STENCIL, Backbone, BackboneOutput, View
from kinevox.detectors.crop import Images
from kinevox.gpu.device import CudaGraph, fuse, open_device
from kinevox.gpu.modules import download, load
from kinevox.inference.weights import BACKBONE, Model, Weights


def open_detector(rig: Rig, weights: Weights) -> Backbone:
    return Backbone(weights.model(BACKBONE), rig, GpuBackboneRunner)


class GpuBackboneRunner:
    """A `BackboneRunner`. Landscape views make one batch and graph, and portrait ones another."""

    def __init__(self, model: Model[BackbonePreset], views: Sequence[View], joints: Mask) -> None:
        device = open_device()
        self._backbone, self._estimator = (load(model, name, device) for name in BACKBONE.networks)
        for network in (self._backbone, self._estimator):
            fuse(network.extractor, device)
        self._flip_test = model.preset.mirrored_too
        self._joints, self._mirror, self._stencil = (
            torch.tensor(table, device=device) for table in (joints, [*MIRROR, JOINTS], STENCIL)
        )
        self._batches = []
        for size in sorted({view.size for view in views}):
            own = [index for index, view in enumerate(views) if view.size == size]
            self._batches.append(
                (own, self._graph([_Preprocess(views[index], device) for index in own]))
            )

    def __call__(self, images: Images) -> Iterator[BackboneOutput]:
        for own, graph in self._batches:
            # An absent view's last image is run again and ignored, so that one graph serves.
            present = [(slot, view) for slot, view in enumerate(own) if images[view] is not None]
            if not present:
                continue
            for slot, view in present:
                image = np.require(np.asarray(images[view]), requirements=["C", "W"])
                graph.inputs[slot].copy_(torch.from_numpy(image), non_blocking=True)
            values, *rest = graph()
            values, peaks = values.clone(), [download(part) for part in rest]
            for slot, view in present:
                yield BackboneOutput(view, values[slot], *(part[slot] for part in peaks))

    def _graph(self, preprocessors: list["_Preprocess"]) -> CudaGraph:
        def infer(*images: Tensor) -> Sequence[Tensor]:
            return self._infer(
                torch.cat(
                    [
                        preprocess(image)
                        for preprocess, image in zip(preprocessors, images, strict=True)
                    ]
                )
            )

        return CudaGraph(infer, [preprocess.blank for preprocess in preprocessors])

    def _infer(self, images: Tensor) -> Sequence[Tensor]:
        """The arrays of a `BackboneOutput`, for each of the images (B, 3, H, W)."""
        (maps, sides), (spans,) = self._backbone(images), self._estimator(images)
        if self._flip_test:
            mirrored, _ = self._backbone(images.flip(3))
            maps = (maps + mirrored.index_select(1, self._mirror).flip(3)) / 2
        values = (maps[:, :JOINTS].permute(0, 2, 3, 1).clamp(0, 1) * self._joints).half()
        maps, (height, width) = maps.contiguous(), maps.shape[2:]
        # Non-maximum suppression. Pooling returns the first of tied neighbours: one peak.
        _, highest = max_pool2d(maps, 3, 1, 1, return_indices=True)
        peak = highest.flatten(2) == torch.arange(height * width, device=maps.device)
        scores, at = torch.where(peak, maps.flatten(2), 0).topk(MAX_PEAKS)
        cells = torch.stack([at % width, at // width], -1)
        x, y = (cells[..., None, :] + self._stencil).unbind(-1)
        around = y.clamp(0, height - 1) * width + x.clamp(0, width - 1)
        stencils = maps.flatten(2).gather(2, around.flatten(2)).view(around.shape)
        roots = at[:, JOINTS]
        return (
            values.contiguous(),
            cells,
            torch.where(scores[..., None] > 0, stencils, 0),
            sides.flatten(2).gather(2, roots[:, None].expand(-1, 4, -1)).mT,
            spans.flatten(1).gather(1, roots),
        )


class _Preprocess:
    """`View.fit`: from a camera's uint8 (H, W, 3) to undistorted (1, 3, h, w)."""

    def __init__(self, view: View, device: torch.device) -> None:
        self.blank = torch.zeros(*view.camera.size[::-1], 3, dtype=torch.uint8, device=device)
        self._across, self._down = (
            torch.tensor(_resize_matrix(*sides), dtype=torch.float16, device=device)
            for sides in zip(view.camera.size, view.resized, strict=True)
        )
        source = (2 * view.source + 1) / view.resized - 1
        self._source = torch.tensor(source[None], dtype=torch.float32, device=device)

    def __call__(self, image: Tensor) -> Tensor:
        planes = image.permute(2, 0, 1).to(torch.float16, memory_format=torch.contiguous_format)
        resized = self._down @ (planes @ self._across.T)
        return grid_sample(resized[None].float() / 255, self._source, align_corners=False)


def _resize_matrix(old: int, new: int) -> Floats:
    """(new, old): OpenCV's resize along one axis. PyTorch's is another filter than training saw."""
    eye = np.eye(old, dtype=np.float32)
    return np.asarray(cv2.resize(eye, (old, new), interpolation=cv2.INTER_AREA))
