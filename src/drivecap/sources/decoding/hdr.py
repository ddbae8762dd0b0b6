"""Mapping the colors of HDR video to those of an ordinary screen, after ITU-R BT.2100 and BT.2408."""

from functools import cache

import numpy as np

# These are FFmpeg's numbers for the two HDR transfer functions, and for ordinary primaries.
PQ = 16
HLG = 18
BT709_PRIMARIES = 1

_WHITE_NITS = 203  # a sheet of white paper
_HLG_PEAK_NITS = 1000
_HLG_SYSTEM_GAMMA = 1.2
_SCREEN_GAMMA = 2.4
# Light up to this share of white is kept as it is, and all that is brighter shares the rest.
_KNEE = 0.8
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_mapped(levels: np.ndarray, transfer: int, has_wide_gamut: bool) -> np.ndarray:
    """Return 8-bit BT.709 pixels for (height, width, 3) 16-bit RGB `levels` in the transfer PQ or HLG."""
    light = _light_by_level(transfer)[levels]
    if transfer == HLG:
        light *= (light @ _BT2020_LUMINANCE)[..., None] ** (_HLG_SYSTEM_GAMMA - 1) * _HLG_PEAK_NITS
    light /= _WHITE_NITS
    if has_wide_gamut:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    # All three channels are dimmed alike, so that a bright brake light stays red.
    brightest = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest
    return (255 * light ** (1 / _SCREEN_GAMMA) + 0.5).astype(np.uint8)


@cache
def _light_by_level(transfer: int) -> np.ndarray:
    """Return the light of each 16-bit level: in nits for PQ, and as a share of the scene's peak for HLG."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        light = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    return light.astype(np.float32)
