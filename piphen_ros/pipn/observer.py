"""From frames to what physics alone expects: who is moving, and where the prior takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from piphen_ros.pipn.motion import Motion, Sightings, carry_over, exact_motion
from piphen_ros.pipn.prior import Bodies, Pushers, neighbours, roll_out
from piphen_ros.pipn.things import Flags, Footing, Rows, Things, nearest, stand
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.forecast import AHEAD, Evidence
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import Array
from piphen_ros.scene.room import Room

GRAVITY = 9.81
FRICTION = 0.3
"""What the prior assumes under an object that nobody has measured."""
PUSH = "push"
"""The one skill in which a hand that heads for an object is going to move it."""
_RESTITUTION = 0.1
_STROKE = 0.4
"""How long a pushing hand is expected to keep its velocity [s]."""
_COAST = 1.5
"""An object that is hidden while it moves counts as at rest after this long [s]."""
_BUDGE = 0.002
"""An object that the prior moves by less than this stays where it is [m]."""
_IMPACT = 0.05
"""The least closing speed of a collision [m/s]."""
_FASTEST = np.repeat([5.0, 40.0], 3)
"""Faster than this is a mix-up of tracks [m/s, rad/s]."""


@dataclass(frozen=True)
class Paths:
    """Where the prior takes N objects, at the K times in AHEAD.

    Attributes:
        states: Position, quaternion, velocity and angular velocity in the map, shape (N, K, 13).
        awake: Whether it moves or is about to. The others keep exactly the pose they were given.
        impacts: The fastest collision in the interval up to each time [m/s], shape (N, K).
        pushed: Whether a hand is going to touch it.
    """

    states: Array
    awake: Flags
    impacts: Array
    pushed: Flags


@dataclass(frozen=True)
class View:
    """One frame, as far as physics understands it.

    Attributes:
        evidence: The frame.
        things: Its objects.
        motion: What their sightings show.
        rows: Each object's neighbours, shape (N, EDGES).
        linked: Which of those exist.
        footing: How they stand.
        friction: Under each object, or NaN where it is not known.
        paths: The prior's forecast.
        elapsed: Since the previous frame [s], or 0.
        before: Each object's row in the previous frame, or -1.
        age: For how many frames before this one it has been followed.
        calm: How many frames ago it last collided, at most `age`.
    """

    evidence: Evidence
    things: Things
    motion: Motion
    rows: Rows
    linked: Flags
    footing: Footing
    friction: Array
    paths: Paths
    elapsed: float
    before: Rows
    age: Rows
    calm: Rows


class Observer:
    """Follows objects from frame to frame. It has no learned part."""

    def __init__(self) -> None:
        self._sightings = Sightings()
        self._last: View | None = None
        self._stirred = np.zeros(0)

    def observe(self, evidence: Evidence) -> View:
        """Take in the next frame. A stamp that does not advance starts every history afresh."""
        things, stamp = Things.of(evidence.objects), evidence.stamp
        last = self._last if self._last and self._last.evidence.stamp < stamp else None
        known = {id_: row for row, id_ in enumerate(last.things.ids)} if last else {}
        before = np.array([known.get(id_, -1) for id_ in things.ids], np.intp)
        seen = things.last_seen == stamp
        motion = self._sightings.update(things, seen, before)
        moving = seen & (motion.sliding | motion.tipping)
        stirred = np.where(moving, stamp, carry_over(self._stirred, before))
        poses = np.hstack([things.position, things.orientation])
        coasted, coasting = np.zeros((len(poses), 13)), np.zeros(len(poses), bool)
        elapsed, age, calm = 0.0, np.zeros_like(before), np.zeros_like(before)
        if last:
            elapsed = stamp - last.evidence.stamp
            coasted = carry_over(state_at(last.paths.states, elapsed), before)
            coasting = carry_over(last.paths.awake, before) & ~seen & (stamp - stirred < _COAST)
            poses[coasting] = coasted[coasting, :7]
            struck = last.paths.impacts[:, elapsed + AHEAD[1] > AHEAD].max(1) > _IMPACT
            age = carry_over(last.age + 1, before)
            # To start moving is to have been hit by something, seen or not.
            calm = carry_over((last.calm + 1) * ~struck, before)
            calm[moving & ~carry_over(last.paths.awake, before)] = 0
        rows, linked = nearest(poses[:, :3])
        footing = stand(things, poses[:, :3], poses[:, 3:], rows, evidence.room)
        twists = _present_twists(motion, footing) * moving[:, None]
        twists[coasting] = coasted[coasting, 7:]
        friction = np.full(len(poses), np.nan)
        paths = _roll(evidence, things, footing, twists, moving | coasting, friction)
        self._stirred = np.where(paths.awake & ~coasting, stamp, stirred)
        self._last = View(
            evidence,
            things,
            motion,
            rows,
            linked,
            footing,
            friction,
            paths,
            elapsed,
            before,
            age,
            calm,
        )
        return self._last


def suppose(objects: Sequence[SceneObject], room: Room, friction: Mapping[str, float]) -> View:
    """The view of objects whose poses and velocities are exact, and that have no past."""
    for id_, value in friction.items():
        if not 0 <= value < np.inf:
            raise PiphenError(f"the friction under {id_!r} is {value}; it must be 0 or more")
    evidence, things, none = (
        Evidence(0.0, objects, room),
        Things.of(objects),
        np.zeros(len(objects)),
    )
    things = replace(things, sigma=none, last_seen=none)
    motion, (rows, linked) = exact_motion(things), nearest(things.position)
    footing = stand(things, things.position, things.orientation, rows, room)
    known = np.array([friction.get(id_, np.nan) for id_ in things.ids], float)
    paths = _roll(evidence, things, footing, motion.twists[:, 0], none == 0, known, exact=True)
    new = none.astype(np.intp)
    return View(
        evidence, things, motion, rows, linked, footing, known, paths, 0.0, new - 1, new, new
    )


def state_at(states: Array, time: float) -> Array:
    """Interpolate paths of shape (N, K, 7 or more) that begin with a position and a quaternion."""
    place = min(max(time / AHEAD[1], 0.0), len(AHEAD) - 1.0)
    index = min(int(place), len(AHEAD) - 2)
    state = states[:, index] + (place - index) * (states[:, index + 1] - states[:, index])
    state[:, 3:7] /= np.linalg.norm(state[:, 3:7], axis=1, keepdims=True)
    return state


def _present_twists(motion: Motion, footing: Footing) -> Array:
    """Bring each fit from its middle to the present: sliding slows, and falling quickens."""
    chosen = np.arange(len(motion.best)), motion.best
    twists, lag = motion.twists[chosen].clip(-_FASTEST, _FASTEST), motion.lags[chosen]
    speed = np.hypot(twists[:, 0], twists[:, 1]) + 1e-9
    kept = np.maximum(1 - FRICTION * GRAVITY * lag / speed, 0.0)
    twists *= np.where(footing.flat[:, None], kept[:, None] * (1, 1, 0, 0, 0, 1), 1.0)
    twists[:, 2] -= GRAVITY * lag * (footing.clearance > 0.03)
    return twists


def _roll(
    evidence: Evidence,
    things: Things,
    footing: Footing,
    twists: Array,
    moving: Flags,
    friction: Array,
    exact: bool = False,
) -> Paths:
    """Run the prior on what moves and what that may reach. The rest costs nothing."""
    count = len(things.ids)
    states, impacts = np.zeros((count, len(AHEAD), 13)), np.zeros((count, len(AHEAD)))
    states[..., :3], states[..., 3:7] = things.position[:, None], things.orientation[:, None]
    awake, pushed = np.zeros(count, bool), np.zeros(count, bool)
    hands = [h[:2] for h in evidence.hands if evidence.skill == PUSH and any(h.velocity)]
    if not (hands or moving.any()):
        return Paths(states, awake, impacts, pushed)
    starts, speeds = np.reshape(hands, (-1, 2, 1, 3)).swapaxes(0, 1)
    strokes = starts + speeds * np.minimum(AHEAD, _STROKE)[:, None]
    friction = np.where(np.isnan(friction), FRICTION, friction)
    rows = np.flatnonzero(_in_play(things, footing.position, twists, moving, strokes))
    start = np.hstack([footing.position, footing.orientation, twists])[rows]
    bodies = Bodies(
        start,
        things.size[rows] / 2,
        things.round[rows],
        things.mass[rows],
        friction[rows],
        _RESTITUTION,
        things.cavity[rows],
    )
    rollout = roll_out(bodies, evidence.room.surfaces, AHEAD, Pushers(strokes) if hands else None)
    shifts = np.abs(rollout.states[..., :7] - start[:, None, :7]).max(1)
    budged = shifts[:, :3].max(1) + shifts[:, 3:].max(1) * things.radius[rows] > _BUDGE
    # A resting object moves only if something that moves touches it, and so on down the line.
    woken = np.concatenate(
        [moving[rows] & (budged | (not exact)), np.ones(len(hands), bool), [False]]
    )
    for _ in range(2):
        woken[: len(rows)] |= budged & woken[rollout.partners].any(1)
    woken = woken[: len(rows)]
    pushed[rows] = (rollout.partners >= len(rows)).any(1)
    rows = rows[woken]
    awake[rows], states[rows], impacts[rows] = True, rollout.states[woken], rollout.impacts[woken]
    return Paths(states, awake, impacts, pushed)


def _in_play(
    things: Things, position: Array, twists: Array, moving: Flags, strokes: Array
) -> Flags:
    """The moving objects, and those near where they or the hands may go."""
    speed = np.linalg.norm(twists[:, :3], axis=1, keepdims=True)
    half = twists[:, :3] * np.minimum(speed / (4 * FRICTION * GRAVITY), AHEAD[-1] / 2)
    sweeps = strokes[:, -1] - strokes[:, 0]
    centres = np.vstack([position + half, strokes[:, 0] + sweeps / 2])
    reaches = np.linalg.norm(np.vstack([half, sweeps]), axis=1)
    reaches[: len(position)] += things.radius * (1 + 0.5 * moving)
    chosen = np.concatenate([moving, np.ones(len(strokes), bool)])
    pairs = neighbours(centres, reaches)
    chosen[pairs[chosen[pairs].any(1)]] = True
    return chosen[: len(position)]
