"""Props as MJCF bodies. MuJoCo collides convex shapes only, so a rim is a ring of thin staves."""

import math
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from piphen_ros.backends.props import COLORS, KINDS, WALL, OwnShape, mass_distribution, solids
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
    center, moments = mass_distribution(item)
    add(body, "inertial", pos=center, mass=item.mass, diaginertia=moments)
    if item.round:
        add(body, "geom", type="mesh", mesh=item.label, contype=0, conaffinity=0)
    for solid in solids(item, _STAVE):
        kind, size = ("cylinder", solid.half[1:]) if solid.round else ("box", solid.half)
        turn, group = (0, 0, solid.yaw), _HIDDEN * item.round
        add(body, "geom", type=kind, size=size, pos=solid.center, euler=turn, group=group)
    for geom in body.findall("geom"):
        geom.set("rgba", " ".join(map(str, COLORS[item.color])))
        if friction is not None:
            geom.set("friction", str(friction))
        if friction is not None or (item.label == "block" and not isinstance(item, OwnShape)):
            geom.attrib |= _YIELDING
