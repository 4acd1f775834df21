"""The XLeRobot, written once. Kinematics, URDF and MJCF all derive from these links.

Arm figures are those of the makers' SO-101 model (TheRobotStudio/SO-ARM100), body figures those
of XLeRobot's own model, restated x-forward from the floor under the cart's centre. The boxes are
our own simple envelopes of the parts.
"""

from dataclasses import dataclass, replace
from math import atan2, cos, hypot, pi, sin
from typing import Literal

import numpy as np

from piphen_ros.scene.pose import Array, Vec2, Vec3, vec3

Side = Literal["left", "right"]
ZERO: Vec3 = (0.0, 0.0, 0.0)

BASE_LINK = "base_link"
CAMERA_LINK = "camera_color_optical_frame"
HEAD_PAN, HEAD_TILT = "head_motor_1", "head_motor_2"
GRIPPER_CLOSED = -0.174533
JAW_LENGTH = 0.078
"""From the jaw's hinge to its tip [m]: the gap is about this times the opening angle."""
FINGER_OVERHANG = 0.006
"""How far the fingertips reach past the tool frame [m]."""
CARD_REACH = 0.05
"""From the jaw's tip to the centre of the card that is taped to it for calibration [m]."""
_JAW_LEAN = 0.11


@dataclass(frozen=True)
class Servo:
    """The Feetech STS3215 at 12 V, in SI units at the output shaft.

    Its position loop gives stiffness * error - braking * speed.
    """

    stall_torque: float = 2.94
    gripper_torque: float = 1.47
    top_speed: float = 4.7
    stiffness: float = 38.0
    braking: float = 0.8
    damping: float = 0.6
    friction: float = 0.052
    armature: float = 0.028
    backlash: float = pi / 180
    tick: float = 2 * pi / 4096


SERVO = Servo()


@dataclass(frozen=True)
class Box:
    """A solid part of a link, in the link's frame [m]."""

    center: Vec3
    size: Vec3
    rpy: Vec3 = ZERO
    finish: Literal["frame", "plastic", "servo", "pad"] = "plastic"


@dataclass(frozen=True)
class Joint:
    """A servo-driven hinge."""

    name: str
    limits: Vec2
    axis: Vec3 = (0.0, 0.0, 1.0)
    torque: float = SERVO.stall_torque


@dataclass(frozen=True)
class Link:
    """A rigid body, placed in its parent as in URDF. Without a joint it is fixed."""

    name: str
    parent: str
    xyz: Vec3 = ZERO
    rpy: Vec3 = ZERO
    joint: Joint | None = None
    mass: float = 0.0
    com: Vec3 = ZERO
    inertia: Vec3 = ZERO
    boxes: tuple[Box, ...] = ()

    def origin(self) -> Array:
        """The link in its parent with the joint at zero, shape (4, 4)."""
        transform = np.eye(4)
        transform[:3, :3] = _rotation(self.rpy)
        transform[:3, 3] = self.xyz
        return transform

    def nudged(self, xyz: Vec3, rpy: Vec3) -> "Link":
        """The link, shifted [m] and turned [rad] in its own frame."""
        turn = _rotation(self.rpy)
        xyz, rpy = vec3(self.xyz + turn @ xyz), _angles(turn @ _rotation(rpy))
        return replace(self, xyz=xyz, rpy=rpy)


def _rotation(rpy: Vec3) -> Array:
    """Turns about the fixed x, y and z axes. Importing SciPy's would cost each command 0.3 s."""
    (cr, sr), (cp, sp), (cy, sy) = ((cos(angle), sin(angle)) for angle in rpy)
    roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
    pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    return np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]) @ pitch @ roll


def _angles(rotation: Array) -> Vec3:
    """The inverse of `_rotation`. Roll comes last, and so makes up for any yaw at a pole."""
    x, y, z = rotation[:, 0]
    pitch, yaw = atan2(-z, hypot(x, y)), atan2(y, x)
    roll = _rotation((0, pitch, yaw)).T @ rotation
    return atan2(roll[2, 1], roll[1, 1]), pitch, yaw


def _jaw_box(center: Vec3, size: Vec3, finish: Literal["plastic", "pad"]) -> Box:
    """A box on the moving jaw, laid out so that the pads are parallel at a 5 mm gap."""
    rpy = (0, 0, _JAW_LEAN)
    return Box(vec3(_rotation(rpy) @ center), size, rpy, finish)


# fmt: off
CART = Box((0, 0, 0.435), (0.315, 0.405, 0.67), finish="frame")
SKIRT = Box((0, 0, 0.055), (0.3913, 0.459, 0.09), finish="servo")
MAST = Box((0.103, 0, 0.9115), (0.035, 0.035, 0.283))

_BODY = (
    Link(BASE_LINK, "", mass=10.0, com=(0, 0, 0.3), inertia=(0.65, 0.6, 0.25),
         boxes=(CART, SKIRT, MAST)),
    Link("head_pan_link", BASE_LINK, (0.103, 0, 1.053), ZERO, Joint(HEAD_PAN, (-1.57, 1.57)),
         0.256, (0, 0, 0.05), (3e-4, 3e-4, 1e-4),
         (Box((0, 0, 0.045), (0.035, 0.045, 0.085), finish="servo"),)),
    Link("head_tilt_link", "head_pan_link", (-0.001, -0.002, 0.09815), ZERO,
         Joint(HEAD_TILT, (-0.76, 1.45), (0, 1, 0)), 0.1, (0.01, 0, 0.03), (1e-4, 2e-5, 1e-4),
         (Box((0.008, 0, 0.03), (0.026, 0.124, 0.029), finish="servo"),)),
    Link(CAMERA_LINK, "head_tilt_link", (0.025, 0, 0.03), (-pi / 2, 0, -pi / 2)),
)

_ARM = (
    Link("base", "", mass=0.147, com=(0.0137, 0, 0.0335), inertia=(115e-6, 136e-6, 130e-6),
         boxes=(Box((0.012, 0, 0.03), (0.07, 0.06, 0.06)),)),
    Link("shoulder", "base", (0.0388353, 0, 0.0624), (pi, 0, -pi),
         Joint("shoulder_pan", (-1.91986, 1.91986)),
         0.100, (-0.0308, 0, -0.0253), (84e-6, 81e-6, 24e-6),
         (Box((-0.02, 0, -0.034), (0.05, 0.04, 0.06), finish="servo"),)),
    Link("upper_arm", "shoulder", (-0.0303992, -0.0182778, -0.0542), (-pi / 2, -pi / 2, 0),
         Joint("shoulder_lift", (-1.74533, 1.74533)),
         0.103, (-0.0898, -0.0084, 0.0184), (41e-6, 147e-6, 142e-6),
         (Box((-0.058, -0.008, 0.0183), (0.135, 0.034, 0.052)),)),
    Link("lower_arm", "upper_arm", (-0.11257, -0.028, 0), (0, 0, pi / 2),
         Joint("elbow_flex", (-1.69, 1.69)),
         0.104, (-0.0981, 0.0032, 0.0183), (29e-6, 160e-6, 145e-6),
         (Box((-0.067, 0.003, 0.0183), (0.155, 0.028, 0.046)),)),
    Link("wrist", "lower_arm", (-0.1349, 0.0052, 0), (0, 0, -pi / 2),
         Joint("wrist_flex", (-1.65806, 1.65806)),
         0.079, (0, -0.0386, 0.0281), (37e-6, 25e-6, 21e-6),
         (Box((0, -0.027, 0.0181), (0.034, 0.066, 0.05), finish="servo"),)),
    Link("hand", "wrist", (0, -0.0611, 0.0181), (pi / 2, 0.0486795, pi),
         Joint("wrist_roll", (-2.74385, 2.84121)),
         0.087, (0, 0, -0.0252), (28e-6, 43e-6, 35e-6),
         (Box((0, 0, -0.02), (0.062, 0.046, 0.038)),
          Box((-0.0169, 0, -0.056), (0.016, 0.022, 0.036)),
          Box((-0.0119, 0, -0.089), (0.008, 0.014, 0.03), finish="pad"))),
    Link("jaw", "hand", (0.0202, 0.0188, -0.0234), (pi / 2, 0, 0),
         Joint("gripper", (GRIPPER_CLOSED, 1.74533), torque=SERVO.gripper_torque),
         0.012, (-0.0016, -0.03, 0.0193), (7e-6, 2e-6, 5e-6),
         (_jaw_box((-0.01, -0.032, 0.0188), (0.014, 0.04, 0.018), "plastic"),
          _jaw_box((-0.0191, -0.0641, 0.0188), (0.008, 0.027, 0.014), "pad"))),
    Link("tool", "hand", (-0.0079, -0.0002181, -0.0981274), (0, pi, 0)),
)
# fmt: on


def arm_prefix(side: Side) -> str:
    """What LeRobot puts before the names of one arm's joints."""
    return f"{side}_arm_"


def card_link(side: Side) -> Link:
    """Calibration's card, flat on the moving jaw's gripping face and printed towards its back."""
    prefix, jaw = arm_prefix(side), _ARM[-2]
    pad = jaw.boxes[-1]
    shift = (-pad.size[0] / 2, -pad.size[1] / 2 - CARD_REACH, 0.0)
    on_pad = Link(f"{prefix}card", prefix + jaw.name, pad.center, pad.rpy)
    return replace(on_pad.nudged(shift, ZERO), rpy=(pi, -pi / 2, _JAW_LEAN))


def links(arms: tuple[Side, ...], camera: tuple[Vec3, Vec3] = (ZERO, ZERO)) -> tuple[Link, ...]:
    """Every link of a robot, parents first. `camera` shifts and turns that in its own frame."""
    found = [link.nudged(*camera) if link.name == CAMERA_LINK else link for link in _BODY]
    for side in arms:
        prefix = arm_prefix(side)
        # The mount is set back so that the pan axis stands at x = 0.09.
        mount = (0.09 - _ARM[1].xyz[0], 0.155 if side == "left" else -0.155, 0.775)
        found.append(replace(_ARM[0], name=f"{prefix}base", parent=BASE_LINK, xyz=mount))
        for link in _ARM[1:]:
            joint = link.joint and replace(link.joint, name=prefix + link.joint.name)
            found.append(
                replace(link, name=prefix + link.name, parent=prefix + link.parent, joint=joint)
            )
    return tuple(found)
