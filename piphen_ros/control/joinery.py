"""How a peg and a part with a socket go together. The skill and the planner share this.

The part is a bar that lies on a surface, with its socket in the middle of its top. The peg stands
upright. One hand pinches the bar near an end, and the other brings the peg down from above.
"""

from dataclasses import replace

from piphen_ros.control.grasps import Grasp, by_rim, grasps
from piphen_ros.control.passing import grasp_along, offset_of
from piphen_ros.robot.arm import Arm
from piphen_ros.robot.description import FINGER_OVERHANG
from piphen_ros.scene.objects import SceneObject

STEADY = "steady"
"""The holder's phase for as long as its fingers feel the part."""
APPROACH = 0.012
"""The peg is this far above the part when the arm begins to feel its way [m]."""
REACH = 0.016
"""The opening is searched for this far from where the camera had it [m]."""
_BETWEEN = 0.068
"""Two hands that point down need this much from one pinch to the other [m]."""
_SPARE = 0.005
"""The fingertips end at least this far above the part [m]."""
_CENTRED, _PROUD = 0.012, 0.008
"""What a camera may be out by, in a peg's place on its part and in its height [m]."""


def end_grasp(part: SceneObject, arm: Arm, direction: float) -> Grasp:
    """The hold from which the socket lies in a direction [rad]."""
    return grasp_along(_weightless(part), arm, direction)


def misfit(peg: SceneObject, part: SceneObject, depth: float) -> str:
    """Why two hands cannot join these with a socket of that depth [m], or an empty string."""
    if part.round or offset_of(_weightless(part)) < _BETWEEN:
        return f"the {part.name} must lie flat, 19 to 23 cm long and up to 5 cm wide"
    if not 0 < depth < part.size[2] + _SPARE:
        return f"the {part.name} is only {100 * part.size[2]:.1f} cm high; check `depth`"
    holds = [] if by_rim(peg) else grasps(peg, 0.0)
    if not holds or peg.size[1] >= part.size[1]:
        return f"the {peg.name} must stand upright, and be narrower than the {part.name}"
    if holds[0].height - FINGER_OVERHANG - peg.bottom < depth + _SPARE:
        return f"the {peg.name} is too short to hold while it goes {100 * depth:.1f} cm in"
    return ""


def over(peg: SceneObject, part: SceneObject, rise: float = 0.0) -> SceneObject:
    """The peg square to the part, with its tip `rise` [m] above the opening."""
    return peg.resting_at(*part.position[:2], part.top + rise, part.yaw)


def stub(peg: SceneObject, part: SceneObject, depth: float) -> SceneObject:
    """What a camera sees of a peg that is seated so deep [m]."""
    return over(replace(peg, size=(*peg.size[:2], peg.size[2] - depth)), part)


def occupies(peg: SceneObject, part: SceneObject) -> bool:
    """Whether a peg that no hand holds stands where the socket is, however deep."""
    return peg.distance(part.position) < _CENTRED and peg.top > part.top


def seated(seen: SceneObject, expected: SceneObject) -> bool:
    """Whether a peg at the socket stands no higher or lower than the `stub` that was expected."""
    return abs(seen.top - expected.top) < _PROUD


def _weightless(part: SceneObject) -> SceneObject:
    """The surface bears it, so its weight twists no fingers."""
    return replace(part, mass=0.0)
