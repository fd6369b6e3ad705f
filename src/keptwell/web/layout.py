"""Place the nodes of a small graph: each connected part by stress majorisation, then the parts side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
LINK = 120.0
NODE_HEIGHT = 62.0
GAP = 36.0
LEAST = (760.0, 500.0)
"""A small graph is centred in a frame of this size, not blown up."""
_ROUNDS = 60
_TRIES = 8
_ASPECT = 1.4
_PLANE = np.array([1, 1j])


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def arrange(widths: Sequence[float], links: Sequence[tuple[int, int]]) -> tuple[list[tuple[float, float]], Box]:
    """A point for each node, such that labels of these widths do not overlap, and a frame around them all."""
    if not widths:
        return [], Box(0, 0, *LEAST)
    sizes = np.array([(max(width, 30) + 14, NODE_HEIGHT) for width in widths])
    hops = _hops(len(widths), links)
    leaders = np.isfinite(hops).argmax(axis=1)
    parts = sorted((np.flatnonzero(leaders == each) for each in np.unique(leaders)), key=len, reverse=True)
    points = np.zeros_like(sizes)
    for part in parts:
        if len(part) > 1:
            points[part] = _separate(_relax(hops[np.ix_(part, part)]), sizes[part])
    _pack(points, sizes, parts)
    low, high = (points - sizes / 2).min(axis=0), (points + sizes / 2).max(axis=0)
    extent = np.maximum(high - low + GAP, LEAST)
    frame = np.concatenate([(low + high - extent) / 2, extent])
    return [(x, y) for x, y in points.round(1).tolist()], Box(*frame.round(1).tolist())


def _hops(count: int, links: Sequence[tuple[int, int]]) -> Floats:
    """The length of the shortest path between each two nodes."""
    hops = np.full((count, count), np.inf)
    for one, other in links:
        hops[one, other] = hops[other, one] = 1
    np.fill_diagonal(hops, 0)
    for via in range(count):
        hops = np.minimum(hops, hops[:, via, None] + hops[via])
    return hops


def _relax(hops: Floats) -> Floats:
    """Points whose distances follow the graph's, with the longest axis lying flat. A small part gets several tries."""
    wanted = LINK * hops**0.85
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    squares = wanted**2 - (wanted**2).mean(axis=0)
    values, axes = np.linalg.eigh(-(squares - squares.mean(axis=1, keepdims=True)) / 2)
    # Points are complex numbers here. The noise parts the nodes that the two main axes cannot tell apart.
    start = (axes[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0))) @ _PLANE
    noise = np.random.default_rng(0).normal(size=(_TRIES if 4 < len(hops) <= 40 else 1, len(hops), 2)) @ _PLANE
    points = start + noise * np.linspace(1, LINK, len(noise))[:, None]
    for _ in range(_ROUNDS if len(hops) > 2 else 0):
        apart = points[:, :, None] - points[:, None]
        pulls = points[:, None] + apart * wanted / np.maximum(np.abs(apart), 1e-6)
        points = (points + 3 * (weights * pulls).sum(axis=2) / weights.sum(axis=1)) / 4
    stress = (weights * (np.abs(points[:, :, None] - points[:, None]) - wanted) ** 2).sum(axis=(1, 2))
    best = points[stress.argmin()] - points[stress.argmin()].mean()
    best *= np.exp(-0.5j * np.angle((best**2).sum()))
    return np.column_stack([best.real * 1.1, best.imag * 0.95])


def _separate(points: Floats, sizes: Floats) -> Floats:
    """Push overlapping labels apart, each pair along the axis on which that takes less."""
    room = (sizes[:, None] + sizes) / 2
    for _ in range(3 * _ROUNDS):
        apart = points[:, None] - points
        overlap = room - np.abs(apart)
        clash = (overlap > 1).all(axis=2) & ~np.eye(len(points), dtype=bool)
        if not clash.any():
            break
        nearer = overlap == overlap.min(axis=2, keepdims=True)
        points = points + (np.sign(apart) * overlap * nearer * clash[..., None]).sum(axis=1) * 0.6
    return points


def _pack(points: Floats, sizes: Floats, parts: Sequence[NDArray[np.intp]]) -> None:
    """Move each part, largest first, to the free corner where it makes the whole grow least."""
    corners, taken = np.zeros((1, 2)), np.zeros((0, 2, 2))
    for part in parts:
        points[part] -= (points[part] - sizes[part] / 2).min(axis=0)
        extent = (points[part] + sizes[part] / 2).max(axis=0) + GAP
        clashes = (corners[:, None] < taken[:, 1] - 1) & (corners[:, None] + extent > taken[:, 0] + 1)
        free = corners[~clashes.all(axis=2).any(axis=1)]
        corner = free[((free + extent) / (_ASPECT, 1)).max(axis=1).argmin()]
        points[part] += corner
        taken = np.concatenate([taken, [[corner, corner + extent]]])
        beside = corner + np.diag(extent)
        corners = np.concatenate([corners, beside, beside * np.eye(2)])
