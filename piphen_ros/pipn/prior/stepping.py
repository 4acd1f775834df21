"""The rollout's loop. Positions run half a step ahead of velocities, so free flight is exact.

The table of solids holds the bodies, then the pushers, then the surfaces.
"""

import math
from typing import NamedTuple

import numpy as np

from piphen_ros.pipn.prior.impulses import (
    COLLISION,
    SLOTS,
    Contacts,
    Memory,
    aim_rebounds,
    prepare,
    recall,
    remember,
    solve,
)
from piphen_ros.pipn.prior.law import correct
from piphen_ros.pipn.prior.pairs import neighbours
from piphen_ros.pipn.prior.shapes import MAX_POINTS, closest, shape_of, touch
from piphen_ros.pipn.prior.sliding import slide
from piphen_ros.pipn.prior.solids import Solids, drift, fall, orient, restrain, top_speed
from piphen_ros.pipn.prior.vectors import ZERO, add, dot, inner, length, load, scale, store
from piphen_ros.scene.kernel import Indices, kernel
from piphen_ros.scene.pose import Array

_ASLEEP = 1 << 30
_STILL, _SLEEP_AFTER = 0.001, 3
"""A supported body sleeps once it has been this slow [m/s] for this many steps."""
_MARGIN = 0.002
"""Solids are in contact when they are this close, plus what they can cover in a step [m]."""
_EASE = 0.02
"""The speed at which an overlap is undone [m/s]."""
_SLOP = 1e-4
"""Smaller gaps and overlaps are left alone, since chasing them makes a stack sway [m]."""
_LEASH, _LEASH_SECONDS = 0.03, 0.12


class Scene(NamedTuple):
    """What the loop works on.

    Attributes:
        solids: The table.
        bodies: How many of them are bodies,
        movers: and how many are bodies or pushers.
        contacts: Room for one step's. Any beyond that are left out.
        memory: The impulses of the step before.
        points: Room for one pair's points.
        gravity: [m/s^2].
        law: Corrects contacts with surfaces, unless it is empty.
    """

    solids: Solids
    bodies: int
    movers: int
    contacts: Contacts
    memory: Memory
    points: Array
    gravity: float
    law: Array


@kernel
def _search(solids: Solids, movers: int) -> Indices:
    """The pairs that can touch before one of the movers reaches the end of its new leash."""
    centres, reaches = np.empty((movers, 3)), np.empty(movers)
    for i in range(movers):
        solid = solids[i]
        solid.leash = _LEASH + _LEASH_SECONDS * length(load(solid.velocity))
        store(solid.anchor, load(solid.position))
        store(centres[i], load(solid.position))
        reaches[i] = solid.radius + solid.leash + _MARGIN
    return neighbours(centres, reaches)


@inner
def _strayed(solids: Solids, movers: int, seconds: float) -> bool:
    for i in range(movers):
        solid = solids[i]
        away = add(
            add(load(solid.position), load(solid.anchor), -1.0), load(solid.velocity), seconds
        )
        if dot(away, away) >= solid.leash**2:
            return True
    return False


@inner
def _meet(scene: Scene, i: int, j: int, count: int, seconds: float) -> int:
    """Add the contacts of body i with solid j to the first `count`, and count them all again."""
    a, b, points = scene.solids[i], scene.solids[j], scene.points
    speed = length(add(load(a.velocity), load(b.velocity), -1.0))
    speed += length(load(a.spin)) * a.radius + length(load(b.spin)) * b.radius
    margin = _MARGIN + speed * seconds
    found, normal = touch(a, b, margin, points)
    overlap = 0.0
    for k in range(found):
        overlap = max(overlap, -points[k, 3])
    ease = min(0.1 * max(overlap - _SLOP, 0.0) / seconds, _EASE)
    for k in range(found):
        gap = points[k, 3] + overlap
        if gap < margin and count < len(scene.contacts):
            contact = scene.contacts[count]
            contact.a, contact.b, contact.key = i, j, j * MAX_POINTS + k
            # A third of a body's slots are for surfaces, whatever else the scene holds.
            third = SLOTS // 3
            slot = third + (4 * j + k) % (2 * third) if j < scene.movers else k % third
            contact.slot = i * SLOTS + slot
            prepare(contact, a, b, points[k], normal)
            contact.target = ease - max(gap - _SLOP, 0.0) / seconds
            other = b if j < scene.movers else a
            contact.friction = (a.friction + other.friction) / 2
            contact.restitution = (a.restitution + other.restitution) / 2
            if len(scene.law) and j >= scene.movers:
                correct(contact, a, scene.law)
            count += 1
    return count


@inner
def _meet_movers(scene: Scene, pairs: Indices, seconds: float) -> int:
    """Find the contacts among movers, waking in rounds whatever an awake one touches."""
    solids, count, turn, spreading = scene.solids, 0, 0, True
    while spreading:
        spreading = False
        for row in range(len(pairs)):
            i, j = int(pairs[row, 0]), int(pairs[row, 1])
            a, b = solids[i], solids[j]
            if min(a.woken, b.woken) != turn or i >= scene.bodies:
                continue
            offset = add(load(a.position), load(b.position), -1.0)
            later = add(offset, add(load(a.velocity), load(b.velocity), -1.0), seconds)
            if min(dot(offset, offset), dot(later, later)) > (a.radius + b.radius + _MARGIN) ** 2:
                continue
            before, count = count, _meet(scene, i, j, count, seconds)
            if count > before:
                spreading = spreading or max(a.woken, b.woken) == _ASLEEP
                a.woken, b.woken = min(a.woken, turn + 1), min(b.woken, turn + 1)
                a.crowded = b.crowded = True
                if min(a.calm, b.calm) == 0:
                    a.calm, b.calm = min(a.calm, 1), min(b.calm, 1)
        turn += 1
    return count


@inner
def _meet_surfaces(scene: Scene, count: int, seconds: float) -> int:
    """Let each awake body slide, or else add its contacts with surfaces."""
    solids = scene.solids
    for i in range(scene.bodies):
        body = solids[i]
        if body.woken == _ASLEEP:
            continue
        plain = not (body.crowded or len(scene.law))
        body.supported = plain and slide(body, solids[body.ground], scene.gravity, seconds)
        if body.supported:
            continue
        body.stirred, centre = 0, load(body.position)
        reach = body.radius + _MARGIN + top_speed(body) * seconds
        for j in range(scene.movers, len(solids)):
            away = add(closest(shape_of(solids[j], body), centre), centre, -1.0)
            if dot(away, away) < reach * reach:
                body.ground, count = j, _meet(scene, i, j, count, seconds)
    return count


@inner
def _note_events(scene: Scene, contacts: Contacts) -> None:
    for contact in contacts:
        if contact.push > 0:
            for own, other in ((contact.a, contact.b), (contact.b, contact.a)):
                solid = scene.solids[own]
                solid.supported = True
                if contact.closing > max(COLLISION, solid.impact):
                    solid.impact = contact.closing
                if other < scene.movers and contact.push > solid.pressure:
                    solid.partner, solid.pressure = other, contact.push


@inner
def _step(scene: Scene, pairs: Indices, step: int, seconds: float) -> None:
    """Stop each contact where it closes, move everything, and only then let it rebound."""
    solids = scene.solids
    for i in range(scene.bodies):
        if solids[i].woken != _ASLEEP:
            orient(solids[i])
    contacts = scene.contacts[: _meet_surfaces(scene, _meet_movers(scene, pairs, seconds), seconds)]
    for i in range(scene.bodies):
        if solids[i].woken != _ASLEEP and not solids[i].supported:
            fall(solids[i], scene.gravity, seconds)
    recall(contacts, solids, scene.memory, step)
    for rebounding in range(2):
        solve(contacts, solids)
        for contact in contacts:
            restrain(solids[contact.a], seconds)
            restrain(solids[contact.b], seconds)
        if not rebounding:
            remember(contacts, scene.memory, step)
            _drift_all(scene, seconds)  # The axes wait, to stay in keeping with the contacts.
            aim_rebounds(contacts, solids)
    _note_events(scene, contacts)
    for i in range(scene.bodies):
        body = solids[i]
        if body.woken != _ASLEEP:
            body.calm = body.calm + 1 if body.supported and top_speed(body) < _STILL else 0
            body.woken, body.crowded = 0, False
            if body.calm >= _SLEEP_AFTER:
                body.woken = _ASLEEP
                store(body.velocity, ZERO)
                store(body.spin, ZERO)


@inner
def _drift_all(scene: Scene, seconds: float) -> None:
    for i in range(scene.movers):
        if scene.solids[i].woken != _ASLEEP:
            drift(scene.solids[i], seconds)


@inner
def _steer(scene: Scene, paths: Array, k: int, seconds: float) -> None:
    """Set each pusher on its way from point k - 1 of its path to point k."""
    for p in range(len(paths)):
        pusher, start = scene.solids[scene.bodies + p], load(paths[p, k - 1])
        store(pusher.position, start)
        store(pusher.velocity, scale(add(load(paths[p, k]), start, -1.0), 1 / seconds))


@kernel
def run(
    scene: Scene,
    paths: Array,
    times: Array,
    longest_step: float,
    apart: bool,
    out: tuple[Array, Array, Indices, Array],
) -> None:
    """Step through `times`, and fill in the arrays of a Rollout from the second time on."""
    solids, (states, impacts, partners, supported) = scene.solids, out
    for solid in solids:
        drift(solid, 0.0)
        orient(solid)
    pairs, step = np.empty((0, 2), np.int32), 1
    for k in range(1, len(times)):
        interval = times[k] - times[k - 1]
        steps = max(math.ceil(interval / longest_step - 1e-6), 1)
        seconds = interval / steps
        _steer(scene, paths, k, interval)
        _drift_all(scene, seconds / 2)
        for _ in range(steps):
            if not apart and _strayed(solids, scene.movers, seconds):
                pairs = _search(solids, scene.movers)
            step += 1
            _step(scene, pairs, step, seconds)
        _drift_all(scene, -seconds / 2)
        for i in range(scene.bodies):
            body = solids[i]
            for axis in range(3):
                states[i, k, axis] = body.position[axis]
                states[i, k, 7 + axis] = body.velocity[axis]
                states[i, k, 10 + axis] = body.spin[axis]
            for axis in range(4):
                states[i, k, 3 + axis] = body.quaternion[axis]
            impacts[i, k], partners[i, k], supported[i, k] = (
                body.impact,
                body.partner,
                body.supported,
            )
            body.impact, body.partner, body.pressure = 0.0, -1, 0.0
