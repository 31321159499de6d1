"""Finds how far a picture has scrolled, from its pixels alone: a pane inside a page reports no scroll position."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Blocks = NDArray[np.bool_]
Shift = tuple[int, int]  # from a pixel to where it was before: across, down

BLOCK = 16  # JPEG's own unit, so that a block which did not change decodes to the same pixels
_POINTS = 1000
_LINES = 16
_CANDIDATES = 3  # rows of text look alike, so the strongest correlation can be a row out
_CONVINCING, _WORTH_TRYING = 0.3, 0.75  # shares of the error without a shift


def find_shift(before: Pixels, after: Pixels, changed: Blocks) -> Shift | None:
    """The shift that best explains the changed blocks of two grey pictures, if any explains much."""
    places, chance = np.argwhere(changed), np.random.default_rng(0)  # a regular sample could fall on a table's lines
    ys, xs = (chance.choice(places, _POINTS) * BLOCK + chance.integers(BLOCK, size=(_POINTS, 2))).T
    wanted = after[ys, xs].astype(np.int32)
    unshifted = (wanted - before[ys, xs]) ** 2

    def error(shift: Shift) -> int:
        x, y = xs + shift[0], ys + shift[1]
        inside = (x >= 0) & (x < before.shape[1]) & (y >= 0) & (y < before.shape[0])
        return int(((wanted[inside] - before[y[inside], x[inside]]) ** 2).sum() + unshifted[~inside].sum())

    best, least = None, unshifted.sum() * _WORTH_TRYING
    for candidates in _candidates(before, after, xs, ys):
        for shift in candidates:
            if (left := error(shift)) < least:
                best, least = shift, left
        if least <= unshifted.sum() * _CONVINCING:
            break
    return best


def _candidates(before: Pixels, after: Pixels, xs: NDArray[Any], ys: NDArray[Any]) -> Iterator[list[Shift]]:
    """Likely shifts of the area around the points: up or down, then sideways, then both."""
    high, wide = slice(ys.min(), ys.max() + 1), slice(xs.min(), xs.max() + 1)
    yield [(0, down) for down in _offsets(before[high, xs[:_LINES]].T, after[high, xs[:_LINES]].T)]
    yield [(across, 0) for across in _offsets(before[ys[:_LINES], wide], after[ys[:_LINES], wide])]
    # The sums of whole rows hardly change when they move sideways, nor those of columns when they move up.
    acrosses, downs = (
        _offsets(*(picture[high, wide].sum(axis, np.uint32)[None] for picture in (before, after))) for axis in (0, 1)
    )
    yield [(across, down) for across in acrosses for down in downs]


def _offsets(before: NDArray[Any], after: NDArray[Any]) -> list[int]:
    """The offsets along the lines at which their edges correlate most."""
    size = 1 << (2 * before.shape[1]).bit_length()
    old, new = (np.fft.rfft(np.diff(lines.astype(np.float64)), size) for lines in (before, after))
    correlation = np.fft.irfft((old * new.conj()).sum(axis=0), size)
    strongest = np.argpartition(correlation, -_CANDIDATES)[-_CANDIDATES:]
    return [int(offset if offset < size // 2 else offset - size) for offset in strongest]
