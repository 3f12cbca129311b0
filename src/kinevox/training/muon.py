"""Muon (Jordan et al. 2024), which takes a compact network further than AdamW in a short run."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
# Newton-Schulz steps, each of which draws a matrix's singular values towards one.
_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
# An update's root mean square: that of AdamW's, so that both take one rate (Liu et al. 2025).
_UPDATE_RMS = 0.2
# Depth-wise kernels and narrow heads are too thin to gain.
_MIN_SIDE = 32


class Muon(torch.optim.AdamW):
    """Orthogonal updates for the matrices and kernels, and AdamW's for the rest."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._step_supports_amp_scaling = False  # so gradients come unscaled, even when fused

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in filter(_is_matrix, group["params"]):
                    self._update(parameter, group["lr"], group["weight_decay"])
        super().step()
        return loss

    def _update(self, parameter: Tensor, rate: float, decay: float) -> None:
        gradient, state = parameter.grad, self.state[parameter]
        assert gradient is not None
        if not state:  # AdamW looks for a step when it resumes
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(parameter))
        nesterov = gradient.lerp(state["momentum"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
        matrix = nesterov.flatten(1)
        update = orthogonalise(matrix).reshape(parameter.shape)
        size = _UPDATE_RMS * max(matrix.shape) ** 0.5
        parameter.mul_(1 - rate * decay).sub_(update, alpha=rate * size)
        parameter.grad = None  # AdamW passes over it


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.grad is not None and min(len(parameter), parameter[0].numel()) >= _MIN_SIDE


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near one. The steps work on its small Gram matrix."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    gram, (a, b, c) = matrix @ matrix.T, _POLYNOMIAL
    whole = None
    for left in reversed(range(_ITERATIONS)):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        whole = factor if whole is None else factor @ whole
        if left:
            gram = factor @ gram @ factor
    assert whole is not None
    return whole @ matrix
