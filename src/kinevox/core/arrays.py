"""Array types and their commonest operation. Shapes stand beside each field or argument."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Objects: TypeAlias = NDArray[np.object_]
Image: TypeAlias = NDArray[np.uint8]  # (height, width, 3), RGB


def unit(vectors: Floats) -> Floats:
    """Vectors (..., D) at a length of one."""
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
