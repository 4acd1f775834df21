"""The fleet file: the room, the robots, and what runs on them. docs/files.md describes it."""

import math
import re
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from piphen_ros.fleet import topics
from piphen_ros.robot.description import Side
from piphen_ros.robot.model import RobotModel
from piphen_ros.scene import plugins
from piphen_ros.scene.errors import UnknownName
from piphen_ros.scene.files import Number, Section
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Pose2
from piphen_ros.scene.room import Room, Surface
from piphen_ros.scene.signals import Intrinsics

MAX_ROBOTS = 8
RESERVED_NAMES = ("brain", "microbrains", "sim")
MASKS_DETECTOR = "masks"
"""The detector whose frames carry the labels that arrive on the robot's masks topic."""


def _ros_name(name: str) -> str:
    plain = name.isascii() and name.isidentifier() and name[0].isalpha() and "__" not in name
    if not plain or len(name) > 32:
        raise ValueError("use up to 32 letters, digits and single underscores, a letter first")
    if name in RESERVED_NAMES:
        raise ValueError(f"{name!r} is taken by a node; choose another name")
    return name


def _topic_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError("write a ROS topic name, such as /camera/camera/color/image_raw")
    return name


def _pair(value: object) -> object:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("write two numbers in metres, with decimal points, such as [0.5, 1.2]")
    return value


def _triple(value: object) -> object:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise ValueError("write length, width and height in metres, such as [0.15, 0.04, 0.03]")
    return value


def _plugin_of(kind: plugins.Kind) -> AfterValidator:
    def check(plugin: Plugin) -> Plugin:
        if plugin.name not in plugins.installed(kind):
            raise ValueError(str(UnknownName(kind, plugin.name, plugins.installed(kind))))
        return plugin

    return AfterValidator(check)


Name = Annotated[str, AfterValidator(_ros_name)]
TopicName = Annotated[str, Field(max_length=200), AfterValidator(_topic_name)]
Word = Annotated[str, AfterValidator(str.lower), Field(max_length=64)]
Coordinate = Annotated[Number, Field(ge=-50, le=50)]
Length = Annotated[Number, Field(gt=0, le=20)]
Point = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_pair)]
Edge = Annotated[Number, Field(ge=0.02, le=0.3)]
World = Literal["table", "tray", "push", "stack"]


class Plugin(Section):
    """An entry point's name and its options. A bare name is short for one with no options."""

    name: str
    options: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Area(Section):
    """A rectangle in the map."""

    center: Point = (0.0, 0.0)
    size: Annotated[tuple[Length, Length], BeforeValidator(_pair)]
    yaw_deg: Number = 0.0

    @property
    def footprint(self) -> Footprint:
        """The outline from above."""
        half_x, half_y = self.size[0] / 2, self.size[1] / 2
        return Footprint(*self.center, math.radians(self.yaw_deg), half_x, half_y)


class SurfaceConfig(Area):
    """A table or bench."""

    height: Annotated[Number, Field(ge=0.3, le=1.0)]


class Placement(Section):
    """A position and heading in the map."""

    at: Point
    yaw_deg: Number = 0.0

    @property
    def pose(self) -> Pose2:
        """The same, in radians."""
        return Pose2(*self.at, math.radians(self.yaw_deg))


class CameraConfig(Section):
    """The simulated head camera. The defaults follow a RealSense D455."""

    size: tuple[Annotated[int, Field(ge=320, le=1280)], Annotated[int, Field(ge=240, le=720)]] = (
        480,
        270,
    )
    fov_deg: Annotated[Number, Field(ge=40, le=110)] = 87.0
    rate: Annotated[Number, Field(ge=1, le=30)] = 5.0
    min_depth: Annotated[Number, Field(ge=0.1, le=0.45)] = 0.4

    @property
    def intrinsics(self) -> Intrinsics:
        """The pinhole model."""
        width, height = self.size
        focal = width / 2 / math.tan(math.radians(self.fov_deg) / 2)
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


class CameraTopics(Section):
    """Where the head camera's driver publishes. docs/cameras.md describes it."""

    color: TopicName = topics.COLOR.name
    depth: TopicName = topics.DEPTH.name
    info: TopicName = topics.CAMERA_INFO.name
    transport: Literal["raw", "compressed"] = "raw"
    reliable: bool = False

    def resolve(self, *, masks: bool = False) -> list[topics.Topic]:
        """What to subscribe to: colour, depth, camera_info and, if asked for, masks."""
        color, depth = self.color, self.depth
        if self.transport == "compressed":
            color += topics.COMPRESSED if topics.base_name(color) == color else ""
            depth += topics.COMPRESSED_DEPTH if topics.base_name(depth) == depth else ""
        qos = topics.Qos.RELIABLE if self.reliable else topics.Qos.RECENT
        return [
            topics.COLOR.renamed(color, qos),
            topics.DEPTH.renamed(depth, qos),
            topics.CAMERA_INFO.renamed(self.info, topics.CAMERA_INFO.qos),
            *([topics.MASKS.renamed(topics.MASKS.name, qos)] if masks else []),
        ]

    @model_validator(mode="after")
    def _all_differ(self) -> Self:
        if len({self.color, self.depth, self.info}) < 3:
            raise ValueError("color, depth and info name the same topic; give each its own")
        return self


class Limits(Section):
    """What the safety guard allows."""

    base_speed: Annotated[Number, Field(ge=0.05, le=0.3)] = 0.27
    joint_speed: Annotated[Number, Field(ge=0.5, le=4.7)] = 3.0
    energy: Annotated[Number, Field(ge=0.2, le=5)] = 1.5


class RobotConfig(Section):
    """One XLeRobot."""

    start: Placement
    base: Literal["omni", "two_wheel"] = "omni"
    arms: Annotated[
        tuple[Side, ...],
        BeforeValidator(lambda arms: [arms] if isinstance(arms, str) else arms),
        AfterValidator(lambda arms: tuple(dict.fromkeys(arms))),
    ] = Field(("right",), min_length=1)
    camera: CameraConfig = CameraConfig()
    camera_topics: CameraTopics = CameraTopics()
    limits: Limits = Limits()
    localisation: Literal["internal", "external"] = "internal"
    detector: Annotated[Plugin, _plugin_of("detector")] = Plugin(name="geometric")
    predictor: Annotated[Plugin, _plugin_of("predictor")] = Plugin(name="pipn")
    controller: Annotated[Plugin, _plugin_of("controller")] = Plugin(name="hen")

    @cached_property
    def model(self) -> RobotModel:
        """Its kinematics."""
        return RobotModel(self.base, self.arms)


class Prop(Placement):
    """An object that the user puts into the simulation."""

    label: Literal["plate", "cup", "cutlery", "tray", "block"] = Field(alias="class")
    color: Literal["red", "orange", "yellow", "green", "blue", "purple", "white"]
    size: Annotated[tuple[Edge, Edge, Edge], BeforeValidator(_triple)] | None = None
    friction: Annotated[Number, Field(ge=0.05, le=1.2)] | None = None

    @model_validator(mode="after")
    def _only_blocks_vary(self) -> Self:
        if self.size and self.label != "block":
            raise ValueError(f"only a block has a `size`; drop it from this {self.label}")
        return self


class SimulationConfig(Section):
    """What the simulator puts on the surfaces: a seeded world, or the user's own objects."""

    world: World = "table"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    start_error_cm: Annotated[Number, Field(ge=0, le=15)] = 3.0
    start_error_deg: Annotated[Number, Field(ge=0, le=15)] = 2.0
    objects: tuple[Prop, ...] | None = Field(None, max_length=50)


class Naming(Section):
    """The image model that names objects, and the folder of taught ones."""

    enabled: bool = True
    model: str = ""
    objects: Path | None = None


class Fleet(Section):
    """A whole fleet file."""

    version: Literal[1]
    backend: Literal["mujoco", "external"] = "mujoco"
    floor: Area
    surfaces: dict[Name, SurfaceConfig] = Field(min_length=1, max_length=16)
    robots: dict[Name, RobotConfig] = Field(min_length=1, max_length=MAX_ROBOTS)
    markers: dict[Annotated[int, Field(ge=0, lt=50)], Point] = Field(default_factory=dict)
    naming: Naming = Naming()
    microbrains: tuple[Annotated[Plugin, _plugin_of("microbrain")], ...] = (
        Plugin(name="stability"),
    )
    simulation: SimulationConfig = SimulationConfig()

    @cached_property
    def room(self) -> Room:
        """The shared map."""
        surfaces = (Surface(name, s.footprint, s.height) for name, s in self.surfaces.items())
        return Room(tuple(surfaces), self.floor.footprint)

    def robot(self, name: str) -> RobotConfig:
        """One robot's section."""
        if name not in self.robots:
            raise UnknownName("robot", name, self.robots)
        return self.robots[name]

    @model_validator(mode="after")
    def _everything_fits(self) -> Self:
        discs = {}
        for name, robot in self.robots.items():
            x, y, _ = robot.start.pose @ robot.model.base.pivot
            discs[name] = disc = Footprint(x, y, radius=robot.model.base.radius)
            key, space = f"robots.{name}.start", f"the robot needs {disc.radius:.2f} m all round"
            if self.room.floor.distance(x, y) > -disc.radius:
                raise ValueError(f"{key}: {space}; move it inside `floor`, or enlarge that")
            if (surface := self.room.nearest_surface(x, y)).footprint.within(disc, 0):
                raise ValueError(f"{key}: {space}; move it away from {surface.name}")
        for a, b in combinations(discs, 2):
            if discs[a].within(discs[b], 0):
                raise ValueError(f"robots.{b}.start: it overlaps {a}; move them further apart")
        for index, prop in enumerate(self.simulation.objects or ()):
            if not self.room.surface_at(*prop.at):
                raise ValueError(f"simulation.objects[{index}].at: move it onto a surface")
        return self
