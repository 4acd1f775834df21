"""Learning a box from its tracks: its size, then the prior's constants, then a law of contact."""

import itertools

import numpy as np
from scipy.optimize import least_squares

from piphen_ros.pipn.prior.law import INPUTS, OUTPUTS
from piphen_ros.pipn.rotations import axes_of
from piphen_ros.pipn.tracks.box import PHYSICAL, WINDOW, Box
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.pose import Array
from piphen_ros.training.course import Course
from piphen_ros.training.pipn.recorded_fitting import Fitter, Unknowns
from piphen_ros.training.pipn.recorded_lessons import Lessons

_HALF_SIZES = (0.002, 1.0)
_FRICTIONS, _RESTITUTIONS = (0.1, 0.2, 0.35, 0.55, 0.8), (0.1, 0.3, 0.55)
_PRIOR_ROUNDS, _LAW_ROUNDS = 10, 24
_LAW_PULL = 0.008


def measure(lessons: Lessons, origin: str) -> Array:
    """The half sizes [m] with which a corner of the box just reaches the ground in each track.

    Raises:
        BadFile: If no box does that.
    """
    heights, reach = lessons.poses[..., 2], abs(axes_of(lessons.poses[..., 3:])[..., 2])
    guess = float(np.median(heights.min(1)))
    if _HALF_SIZES[0] < guess < _HALF_SIZES[1]:

        def gaps(half: Array) -> Array:
            clear = heights - reach @ half
            # A half size that no track reveals stays near the guess.
            return np.r_[clear.min(1), np.quantile(clear, 0.2, axis=1), 0.01 * (half - guess)]

        found = least_squares(gaps, [guess] * 3, bounds=_HALF_SIZES, loss="soft_l1", f_scale=0.001)
        if np.quantile(abs(found.fun[: len(heights)]), 0.75) < 0.15 * found.x.mean():
            return found.x
    raise BadFile(
        f"{origin}: these are not the poses of a box that lands on the ground; give its middle in "
        "metres above z = 0, and a quaternion w, x, y, z whose axes lie along its edges"
    )


def unknowns_of(numbers: Array) -> Unknowns:
    """How far a box's numbers may move from these, with or without a law."""
    half, units = numbers[:3], (len(numbers) - PHYSICAL) // (INPUTS + OUTPUTS)
    law = np.tile([0.16] * INPUTS + [0.08] * OUTPUTS, units)
    grip = 0.006 + 0.02 * Box.from_numbers(numbers).friction
    return Unknowns(
        start=numbers,
        nudge=np.r_[[0.016 * half.mean()] * 6, [0.08] * 3, grip, 0.03, 0.1, law],
        low=np.r_[0.8 * half, -0.7 * half, [0.3] * 3, 0.0, 0.0, 8.0, -25 * law],
        high=np.r_[1.2 * half, 0.7 * half, [3.0] * 3, 2.0, 0.95, 11.5, 25 * law],
        pull=np.r_[np.zeros(PHYSICAL), np.full(len(law), _LAW_PULL)],
    )


def fitter_of(lessons: Lessons, numbers: Array) -> Fitter:
    """A fitter of the prior, from the launches that a box with these numbers gives."""
    box = Box.from_numbers(numbers)
    return Fitter(_simulate, lessons, box.launch(lessons.poses[:, :WINDOW], lessons.dt), box.side)


def fit_prior(lessons: Lessons, half: Array, course: Course) -> Array:
    """The numbers of the plain box that best predicts the tracks."""
    guesses = [
        np.r_[half, 0, 0, 0, 1, 1, 1, friction, restitution, 9.81]
        for friction, restitution in itertools.product(_FRICTIONS, _RESTITUTIONS)
    ]
    numbers = min(guesses, key=fitter_of(lessons, guesses[0]).cost)
    rng, rounds = np.random.default_rng(course.seed("prior")), course.recipe.scaled(_PRIOR_ROUNDS)
    for turn in (1, 2, 3):  # A better box gives better launches, and so on.
        progress = course.track(f"prior {turn}/3", range(rounds))
        numbers = fitter_of(lessons, numbers).fit(unknowns_of(numbers), progress, rng)
    return numbers


def fit_member(fitter: Fitter, prior: Array, name: str, course: Course) -> Array:
    """The numbers of a box with a law. Members differ by their first weights and their batches."""
    rng = np.random.default_rng(course.seed(name))
    law = np.hstack([rng.normal(0, 0.05, (OUTPUTS, INPUTS)), 0.3 * np.eye(OUTPUTS)])
    law[-1, 0] += 0.3  # The last output has no slope below zero.
    progress = course.track(name, range(course.recipe.scaled(_LAW_ROUNDS)))
    return fitter.fit(unknowns_of(np.r_[prior, law.ravel()]), progress, rng)


def _simulate(numbers: Array, launches: Array, times: Array) -> Array:
    return Box.from_numbers(numbers).roll(launches, times)[0]
