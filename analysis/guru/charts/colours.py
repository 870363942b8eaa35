"""The charts' colours, on screen and on paper. All are safe for colour-blind readers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

# From Okabe and Ito's palette.
ORANGE = "#e69f00"
VERMILION = "#d55e00"
PURPLE = "#cc79a7"
GREY = "#7a828e"

READ, WRITE = "#1f8ad1", VERMILION
HIT, MISS = READ, ORANGE
HEAT = "#f0851f"
THREAD_BLOCKS = ("#414487", "#2a788e", "#22a884", "#7ad151", "#e8d725")  # after viridis
EDGES = {"taken": READ, "fall-through": GREY, "back": PURPLE}


def rgb(colour: str) -> NDArray[np.float32]:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float32)


def ramp(stops: Sequence[str], fractions: ArrayLike) -> NDArray[np.uint8]:
    """Opaque RGBA, for fractions from 0 to 1."""
    channels = np.array([(*rgb(stop), 255) for stop in stops]).T
    at = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(fractions, at, c) for c in channels], -1).round().astype(np.uint8)  # type: ignore[arg-type]


def tinted(colour: str, opacity: NDArray[np.floating]) -> NDArray[np.uint8]:
    """An RGBA image of one colour, so that it suits any background."""
    image = np.empty((*opacity.shape, 4), np.uint8)
    image[..., :3] = rgb(colour)
    image[..., 3] = 255 * opacity
    return image
