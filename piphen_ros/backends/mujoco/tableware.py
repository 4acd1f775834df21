"""Props as MJCF bodies. MuJoCo collides convex shapes only, so a rim is a ring of thin staves."""

import math
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from piphen_ros.backends.props import COLORS, KINDS, WALL
from piphen_ros.robot.urdf import add
from piphen_ros.scene.objects import SceneObject

_STAVE = 0.008
"""Staves this narrow let a 14 mm finger feel a curve, not a facet [m]."""
_HIDDEN = 3
_YIELDING = {"solref": "0.03 1", "solmix": "100", "margin": "0.0006"}
"""On the usual contacts, a sliding block hops by up to 8 mm, and a stacked one rocks for ever."""


def add_meshes(assets: Element) -> None:
    """Declare the smooth shapes that cameras see in place of the staves."""
    angles = np.linspace(0, math.tau, 28, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    here, there = np.arange(len(angles)), np.roll(np.arange(len(angles)), -1)
    up = len(angles)
    band = np.concatenate([[here, there, there + up], [here, there + up, here + up]], axis=1).T
    for label, kind in KINDS.items():
        if not kind.round:
            continue
        outer, top = kind.size[0] / 2, kind.size[2] / 2
        inner, floor = outer - WALL, kind.floor - top
        profile = [(outer, -top), (outer, top), (inner, top), (inner, floor), (1e-3, floor)]
        # Each band has vertices of its own, which keeps the edges between bands crisp.
        rings = [point for pair in pairwise(profile) for point in pair]
        vertices = np.vstack([np.column_stack([r * circle, np.full(up, z)]) for r, z in rings])
        faces = np.vstack([band + 2 * up * index for index in range(len(profile) - 1)])
        add(assets, "mesh", name=label, vertex=vertices.flat, face=faces.flat, inertia="shell")


def add_prop(world: Element, name: str, item: SceneObject, friction: float | None) -> None:
    """Append a free body whose frame is the centre of the object's bounding box.

    A `friction` of its own is that against the surfaces.
    """
    body = add(world, "body", name=name, pos=item.position, euler=(0, 0, item.yaw))
    add(body, "freejoint")
    squares = np.square(item.size)
    inertia = item.mass * (squares.sum() - squares) / 12
    low = -item.size[2] / 5 if item.cavity else 0.0
    add(body, "inertial", pos=(0, 0, low), mass=item.mass, diaginertia=inertia)
    if item.round:
        _add_bowl(body, item)
    elif item.cavity:
        _add_tray(body, item)
    elif item.label == "block":
        add(body, "geom", type="box", size=np.divide(item.size, 2))
    else:
        _add_spoon(body, item)
    for geom in body.findall("geom"):
        geom.set("rgba", " ".join(map(str, COLORS[item.color])))
        if friction is not None:
            geom.set("friction", str(friction))
        if friction is not None or item.label == "block":
            geom.attrib |= _YIELDING


def _add_bowl(body: Element, item: SceneObject) -> None:
    radius, top = item.size[0] / 2, item.size[2] / 2
    floor = (item.size[2] - item.cavity) / 2
    add(body, "geom", type="mesh", mesh=item.label, contype=0, conaffinity=0)
    disc = (radius - WALL / 2, floor)
    add(body, "geom", type="cylinder", size=disc, pos=(0, 0, floor - top), group=_HIDDEN)
    count = round(math.tau * radius / _STAVE)
    stave = (WALL / 2, math.pi * radius / count, top - 0.002)
    for angle in np.linspace(0, math.tau, count, endpoint=False):
        center = ((radius - WALL / 2) * math.cos(angle), (radius - WALL / 2) * math.sin(angle))
        turn = (0, 0, angle)
        add(body, "geom", type="box", size=stave, pos=(*center, 0.002), euler=turn, group=_HIDDEN)


def _add_tray(body: Element, item: SceneObject) -> None:
    x, y, top = (side / 2 for side in item.size)
    floor, wall, rim = top - item.cavity / 2, WALL / 2, item.cavity / 2
    add(body, "geom", type="box", size=(x, y, floor), pos=(0, 0, floor - top))
    for sign in (1, -1):
        add(body, "geom", type="box", size=(wall, y, rim), pos=(sign * (x - wall), 0, top - rim))
        add(body, "geom", type="box", size=(x, wall, rim), pos=(0, sign * (y - wall), top - rim))


def _add_spoon(body: Element, item: SceneObject) -> None:
    """A thick handle, and a wider, thinner head towards +x."""
    x, y, top = (side / 2 for side in item.size)
    add(body, "geom", type="box", size=(0.7 * x, 0.008, top), pos=(-0.3 * x, 0, 0))
    add(body, "geom", type="box", size=(0.3 * x, y, 0.002), pos=(0.7 * x, 0, 0.0015))
