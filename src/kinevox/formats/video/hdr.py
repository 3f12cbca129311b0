"""Tone mapping of HLG and PQ video (ITU-R BT.2100) to the BT.709 that networks were trained on.

The signal becomes display light, diffuse white becomes 1 (BT.2408), the primaries are converted
(BT.2087), and a Reinhard shoulder compresses the highlights.
"""

from functools import cache

import numpy as np

from kinevox.core.arrays import Image
from kinevox.core.image import Levels

PQ, HLG = 16, 18  # transfer characteristics, as ITU-T H.273 numbers them

_WHITE_NITS = 203
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000, 1.2
_BT2020_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
_KNEE = 0.6  # as a fraction of diffuse white, which then comes out at 91% of the signal
_DISPLAY_GAMMA = 2.4  # BT.1886
_STEPS_PER_LEVEL = 16  # of the look-up table, which so has 12 bits


def tone_map(signal: Levels, transfer: int, *, wide_gamut: bool) -> Image:
    """R'G'B' (height, width, 3) from 0 to 255 in floats, to standard dynamic range."""
    import cv2

    light: Levels = _linear(transfer).take((signal * _STEPS_PER_LEVEL + 0.5).astype(np.uint16))
    if transfer == HLG:
        light *= cv2.transform(light, _BT2020_LUMINANCE)[..., None] ** (_HLG_SYSTEM_GAMMA - 1)
        light *= _HLG_PEAK_NITS / _WHITE_NITS
    if wide_gamut:
        light = cv2.transform(light, _BT2020_TO_BT709)
    excess = np.maximum(light - _KNEE, 0)
    light = light.clip(0, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return np.asarray(255 * light ** (1 / _DISPLAY_GAMMA) + 0.5, np.uint8)


@cache
def _linear(transfer: int) -> Levels:
    """HLG's inverse OETF, or PQ's EOTF over diffuse white, with the standard's constants."""
    signal = np.linspace(0, 1, 255 * _STEPS_PER_LEVEL + 1)
    if transfer == HLG:
        a, b, c = 0.17883277, 0.28466892, 0.55991073
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    else:
        m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
        root = signal ** (1 / m2)
        light = (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1) * 10_000 / _WHITE_NITS
    return light.astype(np.float32)
