"""Fitting planes to a sparse lattice of cells, by consensus and then by least squares."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.kernel import Floats, Indices, kernel
from piphen_ros.scene.pose import Array

MAX_DEPTH = 2.5
"""Further away, depth is too coarse to tell objects apart [m]."""
_PROBES = 2400
_FLAT, _VOTE, _WIDEST_BAND, _LEAST_NOISE = 0.012, 0.006, 0.012, 0.0005
"""Tolerances in nearness [1/m]."""
_STIFFNESS = 7e-5
"""The ridge that keeps a small patch of surface from being fitted with a large warp."""


class Probes(NamedTuple):
    """The lattice's cells that have depth.

    Attributes:
        terms: Rows x, y, 1, xx, xy and yy for each ray (x, y, 1), then nearness, shape (7, N).
        slots: Each probe's row and column in the lattice, shape (N, 2).
        free: Which probes no plane has claimed yet, shape (N,).
        shape: The lattice's rows and columns.
    """

    terms: Array
    slots: Indices
    free: NDArray[np.bool_]
    shape: tuple[int, int]


@kernel
def probe(nearness: Floats, right: Floats, down: Floats) -> tuple[Probes, Floats]:
    """The probes, and guesses at planes from the flat spots among them, shape (G, 6).

    A guess is the coefficients of (x, y, 1) in the plane's nearness, then the spot itself [m].
    """
    step = max(1, round(math.sqrt(nearness.size / _PROBES)))
    lattice = nearness[step // 2 :: step, step // 2 :: step]
    height, width = lattice.shape
    terms, slots = np.empty((7, lattice.size)), np.empty((lattice.size, 2), np.int32)
    guesses, count, guessed = np.empty((lattice.size, 6), np.float32), 0, 0
    for v in range(height):
        for u in range(width):
            w, x, y = lattice[v, u], right[u * step + step // 2], down[v * step + step // 2]
            if w < 1 / MAX_DEPTH:
                continue
            for k, term in enumerate((x, y, np.float32(1), x * x, x * y, y * y, w)):
                terms[k, count] = term
            slots[count, 0], slots[count, 1] = v, u
            count += 1
            if (u + 3 * v) % 7 or not (2 <= u < width - 2 and 2 <= v < height - 2):
                continue
            west, east = lattice[v, u - 2], lattice[v, u + 2]
            north, south = lattice[v - 2, u], lattice[v + 2, u]
            if max(abs(west + east - 2 * w), abs(north + south - 2 * w)) < _FLAT:
                a = (east - west) / (right[4 * step] - right[0])
                b = (south - north) / (down[4 * step] - down[0])
                c = (west + east + north + south + w) / np.float32(5) - a * x - b * y
                for k, term in enumerate((a, b, c, x / w, y / w, np.float32(1) / w)):
                    guesses[guessed, k] = term
                guessed += 1
    usable = np.ascontiguousarray(terms[:, :count])
    return Probes(usable, slots[:count], np.ones(count, np.bool_), (height, width)), guesses[
        :guessed
    ]


@kernel
def count_votes(probes: Probes, guesses: Floats, weights: Floats) -> Floats:
    """How many free probes lie on each guess of non-zero weight."""
    terms, free, votes = probes.terms, probes.free, np.zeros(len(guesses), np.float32)
    for g in range(len(guesses)):
        if weights[g] > 0:
            a, b, c, count = guesses[g, 0], guesses[g, 1], guesses[g, 2], 0
            for i in range(len(free)):
                count += free[i] & (
                    abs(a * terms[0, i] + b * terms[1, i] + c - terms[6, i]) < _VOTE
                )
            votes[g] = count
    return votes


@kernel
def claim(probes: Probes, guess: Floats) -> tuple[Array, Array, float, NDArray[np.bool_]]:
    """Refine a guess in a band that narrows to the noise, and take its probes from the free ones.

    Returns:
        The plane's 3 coefficients, the 6 that allow a gentle warp, the standard deviation about
        those [1/m], and the probes on its broad areas: not where it merely cuts other things.
    """
    terms, free = probes.terms, probes.free
    surface, band, noise = np.zeros(6), 0.008, 0.0
    surface[0], surface[1], surface[2] = guess[0], guess[1], guess[2]
    on, errors = np.empty_like(free), np.empty(len(free))
    for size in (3, 3, 3, 6, 6, 0):
        total, count = 0.0, 0
        for i in range(len(free)):
            error = terms[6, i]
            for k in range(6):
                error -= terms[k, i] * surface[k]
            errors[i] = abs(error)
            on[i] = free[i] & (errors[i] < band)
            total, count = total + errors[i] * on[i], count + on[i]
        noise = max(1.25 * total / max(count, 1), _LEAST_NOISE)
        band = min(3 * noise, _WIDEST_BAND)
        if size:
            surface = _least_squares(terms, on, size)
    for i in range(len(free)):
        free[i] &= errors[i] > max(4 * noise, 0.008)
    _keep_broad(on, probes.slots, probes.shape)
    return _least_squares(terms, on, 3)[:3], surface, noise, on


@kernel
def _least_squares(terms: Array, on: NDArray[np.bool_], size: int) -> Array:
    """Fit nearness with the first `size` terms, by Gauss-Jordan on the normal equations."""
    system = np.zeros((6, 7))
    for j in range(size):
        for k in range(j, size + 1):
            column, total = k if k < size else 6, 0.0
            for i in range(len(on)):
                total += terms[j, i] * terms[column, i] * on[i]
            system[j, column] = total
            if k < size:
                system[k, j] = total
    for j in range(6):
        system[j, j] += 1e-9 + _STIFFNESS * system[2, 2] * (j > 2)
    for pivot in range(6):
        for j in range(6):
            factor = system[j, pivot] / system[pivot, pivot] * (j != pivot)
            for k in range(7):
                system[j, k] -= factor * system[pivot, k]
    return np.array([system[j, 6] / system[j, j] for j in range(6)])


@kernel
def _keep_broad(on: NDArray[np.bool_], slots: Indices, shape: tuple[int, int]) -> None:
    """A morphological opening with a square of 3 by 3 probes."""
    solid, core = (
        np.zeros((shape[0] + 2, shape[1] + 2), np.uint8),
        np.zeros((shape[0] + 2, shape[1] + 2), np.uint8),
    )
    for i in range(len(on)):
        solid[slots[i, 0] + 1, slots[i, 1] + 1] = on[i]
    for i in range(len(on)):
        core[slots[i, 0] + 1, slots[i, 1] + 1] = (
            on[i] and _around(solid, slots[i, 0], slots[i, 1]) == 9
        )
    for i in range(len(on)):
        on[i] = on[i] and _around(core, slots[i, 0], slots[i, 1]) > 0


@kernel
def _around(image: NDArray[np.uint8], top: int, left: int) -> int:
    total = 0
    for v in range(3):
        for u in range(3):
            total += image[np.uint32(top + v), np.uint32(left + u)]
    return total


@kernel
def rim(probes: Probes, on: NDArray[np.bool_]) -> tuple[Array, bool]:
    """The first and last point [m] of each row of probes, and whether they near a lower border."""
    chosen, slots, (height, width) = np.flatnonzero(on), probes.slots, probes.shape
    points, count, cropped = np.empty((2 * height, 3)), 0, False
    for place, i in enumerate(chosen):
        v, u = slots[i, 0], slots[i, 1]
        inner = 0 < place < len(chosen) - 1
        if not (inner and slots[chosen[place - 1], 0] == v == slots[chosen[place + 1], 0]):
            for k in range(3):
                points[count, k] = probes.terms[k, i] / probes.terms[6, i]
            count += 1
            cropped |= min(u, width - 1 - u, height - 1 - v) < 4
    return points[:count], cropped
