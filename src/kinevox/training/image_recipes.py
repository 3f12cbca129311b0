"""The training recipe of an image model, for a preset and some data."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from kinevox.core.arrays import Image
from kinevox.core.errors import KinevoxError
from kinevox.core.image_presets import BackbonePreset, LimbPreset
from kinevox.inference.weights import LIMB_DEPTH, Weights
from kinevox.training.images.backbone_recipe import BackboneRecipe
from kinevox.training.images.limb_recipe import LimbRecipe
from kinevox.training.images.photographed import PhotoSource
from kinevox.training.images.rendered import VALIDATION_TEXTURES, RenderSource
from kinevox.training.images.source import SampleSource
from kinevox.training.motions import MotionBank
from kinevox.training.recipe import TrainingRecipe

if TYPE_CHECKING:
    from kinevox.datasets import Dataset


def image_recipe(
    preset: LimbPreset | BackbonePreset,
    data: Sequence["MotionBank | Dataset"],
    held_out: Callable[[int], "MotionBank | Dataset"],
    *,
    pretrained: bool = True,
    backgrounds: Sequence[Callable[[], Image]] = (),
) -> TrainingRecipe:
    """A motion bank is rendered, also before the photos that `backgrounds` read.

    `held_out` opens the held-out part of one of the `data`.
    """
    sources = [_source(part, 0, backgrounds) for part in data]
    with_depth = [index for index, source in enumerate(sources) if source.has_depth]
    if not with_depth:
        raise KinevoxError(
            f"{sources[0].name} has only 2D labels, and depth must be learned too. Add a 3D data "
            "set or a motion bank."
        )
    validation = _source(held_out(with_depth[0]), VALIDATION_TEXTURES)
    if isinstance(preset, LimbPreset):
        return LimbRecipe(preset, sources, validation, pretrained)
    return BackboneRecipe(
        preset, sources, validation, pretrained, Weights.open().own.get(LIMB_DEPTH.name)
    )


def _source(
    data: "MotionBank | Dataset", texture_seed: int, backgrounds: Sequence[Callable[[], Image]] = ()
) -> SampleSource:
    if isinstance(data, MotionBank):
        return RenderSource(data, texture_seed, tuple(backgrounds))
    return PhotoSource(data.name, data.images)
