"""The task file: what should end up where. docs/files.md describes it."""

import math
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from piphen_ros.fleet.fields import Name, Point, Word
from piphen_ros.scene.errors import BadFile, UnknownName
from piphen_ros.scene.files import Number, Section
from piphen_ros.scene.objects import COLORS, SceneObject, support_of
from piphen_ros.scene.room import Room

MAX_GOALS = 50
MAX_TEAM_GOALS = 8
_AIMED = {
    *("handover", "look", "navigate", "pick", "pick_end", "pick_laden"),
    *("place", "pressure-plate", "push", "stack"),
}
"""The built-in skills that go to a position, which would otherwise be the map's origin."""
_SLAB = 0.05
_SHIPPED = files("piphen_ros.planning") / "tasks"


def _color(name: str) -> str:
    if name and name not in COLORS:
        raise ValueError(str(UnknownName("colour", name, COLORS)))
    return name


class Selector(Section):
    """Which objects are meant. As a shorthand, "cup" or "red cup"."""

    label: Word = Field(alias="class", min_length=1)
    color: Annotated[Word, AfterValidator(_color)] = ""

    @model_validator(mode="before")
    @classmethod
    def _from_words(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        color, _, label = data.strip().rpartition(" ")
        return {"class": label, "color": color}

    def __str__(self) -> str:
        return f"{self.color} {self.label}".strip()

    def selects(self, item: SceneObject) -> bool:
        """Whether an object is one of them."""
        return item.fits(self.label, self.color)

    def overlaps(self, other: "Selector") -> bool:
        """Whether one object could be meant by both."""
        return self.label == other.label and len({self.color, other.color} - {""}) < 2

    def supports(self, objects: Iterable[SceneObject], room: Room) -> list[SceneObject]:
        """What `onto` means: these objects, or failing any, the place or surface of this name.

        A place is given as the slab of table under it, and has no id.
        """
        if found := [item for item in objects if self.selects(item)]:
            return found
        areas = *room.places, *((surface.name, surface.footprint) for surface in room.surfaces)
        for name, (x, y, yaw, half_x, half_y, _) in areas:
            if name.lower() == str(self):
                size = 2 * max(half_x, half_y), 2 * min(half_x, half_y), _SLAB
                height = room.nearest_surface(x, y).height - _SLAB / 2
                turn = math.pi / 2 * (half_y > half_x)
                return [SceneObject(name, "", (x, y, height), size, yaw + turn)]
        return []


def _count(value: object) -> object:
    text = str(value).strip().lower()
    if text != "all" and text not in map(str, range(1, MAX_GOALS + 1)):
        raise ValueError(f"write a number from 1 to {MAX_GOALS}, or all")
    return text


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return () if value is None else value if isinstance(value, list | tuple) else [value]


def _text(value: object) -> object:
    """A name may be a number, or be left blank."""
    return "" if value is None else str(value) if isinstance(value, int | float) else value


def _each_once(robots: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(robots)) < len(robots):
        raise ValueError("name each robot once")
    return robots


_Robots = Annotated[tuple[Name, ...], BeforeValidator(_one_or_more), AfterValidator(_each_once)]
_Label = Annotated[Word, BeforeValidator(_text)]


class Goal(Section):
    """Objects, and either a position for one, or an object or a place to put them onto."""

    what: Selector = Field(alias="object")
    count: Annotated[int | Literal["all"], BeforeValidator(_count)] = 1
    at: Point | None = None
    yaw_deg: Number | None = None
    onto: Selector | None = None
    origin: Selector | None = Field(None, alias="from")
    skill: Annotated[Literal["place", "push", "stack"], BeforeValidator(_word)] = "place"
    robots: _Robots = ()
    name: _Label = ""
    after: Annotated[tuple[_Label, ...], BeforeValidator(_one_or_more)] = ()
    keep_contents: bool = False

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if (self.at is None) == (self.onto is None):
            raise ValueError("give either `at: [x, y]` or `onto: <object or place>`")
        if self.at is not None and self.count != 1:
            raise ValueError("only one object fits `at` a point; drop `count`, or use `onto`")
        if self.origin and not self.onto:
            raise ValueError("`from` goes with `onto`; drop it")
        if self.skill == "push" and (self.at is None or self.yaw_deg is not None):
            raise ValueError("`skill: push` sends an object to a point; give only `at: [x, y]`")
        if self.skill == "stack" and (self.at or self.count != 1 or self.yaw_deg is not None):
            raise ValueError("`skill: stack` lays one object on another; give only `onto`")
        if self.keep_contents and self.skill != "place":
            raise ValueError(f"`skill: {self.skill}` would spill the contents; drop one of the two")
        return self

    def arrival(
        self, item: SceneObject, objects: Sequence[SceneObject], room: Room
    ) -> SceneObject | None:
        """The `onto` that an object stands on, unless its `from` lies in between, as a tray may."""
        supports = self.onto.supports(objects, room) if self.onto else []
        between = [o for o in objects if self.origin and self.origin.selects(o)]
        under = support_of(item, [*supports, *between])
        return under if under in supports else None

    def admits(self, item: SceneObject, objects: Sequence[SceneObject], room: Room) -> bool:
        """Whether an object may serve: it is of the kind, and is on `from` or has arrived."""
        if not self.what.selects(item) or (self.onto and self.onto.selects(item)):
            return False
        origins = self.origin.supports(objects, room) if self.origin else None
        if origins is None or any(origin.underlies(item) for origin in origins):
            return True
        return self.arrival(item, objects, room) is not None


class TeamGoal(Section):
    """A skill that `robots`, or else all robots, run in step, and its point on the floor.

    An assembly has no point, but a peg, the part to fit it into, and the socket's depth [m].
    """

    skill: Annotated[Word, BeforeValidator(_word), Field(min_length=1)]
    at: Point | None = None
    robots: _Robots = ()
    what: Selector | None = Field(None, alias="object")
    into: Selector | None = None
    depth: Annotated[Number, Field(ge=0.015, le=0.06)] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.at is None and self.skill in _AIMED:
            raise ValueError(f"at: missing; `skill: {self.skill}` needs a point, such as [1, 0.5]")
        fit = self.what, self.into, self.depth
        if self.skill != "assembly" and any(fit):
            raise ValueError("`object`, `into` and `depth` go with `skill: assembly`; drop them")
        if self.skill == "assembly" and (self.at or len(self.robots) == 1 or not all(fit)):
            raise ValueError("assembly takes `object`, `into`, `depth` and two robots, and no `at`")
        return self


class Task(Section):
    """A whole task file."""

    version: Literal[1]
    name: Annotated[str, Field(max_length=80), BeforeValidator(lambda v: _text(v) or "task")] = (
        "task"
    )
    goals: tuple[Goal, ...] = Field((), max_length=MAX_GOALS)
    together: tuple[TeamGoal, ...] = Field((), max_length=MAX_TEAM_GOALS)
    look: bool = False

    @model_validator(mode="after")
    def _something_to_do(self) -> Self:
        if not (self.goals or self.together or self.look):
            raise ValueError("goals: missing; add one, or a team's skill under `together`")
        return self

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        """A goal waits only for those above it, so none can wait for itself."""
        names = [goal.name for goal in self.goals]
        for index, goal in enumerate(self.goals):
            for name in goal.after:
                if not name or name not in names:
                    known = ", ".join(dict.fromkeys(filter(None, names[:index])))
                    remedy = f"use {known}" if known else "give that `name` to a goal above it"
                    raise ValueError(f"goals[{index}].after: no goal is named {name!r}; {remedy}")
                if name in names[index:]:
                    raise ValueError(
                        f"goals[{index}].after: write this goal below all that are named {name!r}"
                    )
            if not goal.keep_contents and self._loading(goal):
                raise ValueError(
                    f"goals[{index}]: the {goal.what} is loaded before it is moved; "
                    "add `keep_contents: true`, or drop `after`"
                )
        return self

    @classmethod
    def find(cls, name_or_path: str) -> Self:
        """A shipped task by its name, or else the task in a file."""
        if name_or_path in shipped_tasks():
            return cls.parse((_SHIPPED / f"{name_or_path}.yaml").read_bytes(), name_or_path)
        if not Path(name_or_path).exists():
            choices = ", ".join(shipped_tasks())
            raise BadFile(f"{name_or_path}: no such file; give a task file, or one of: {choices}")
        return cls.load(Path(name_or_path))

    @property
    def robots(self) -> set[str]:
        """Those that any goal names."""
        return set().union(*(g.robots for g in self.goals), *(g.robots for g in self.together))

    @property
    def assembles(self) -> bool:
        """Whether a team goal has parts, which must be seen before it begins."""
        return any(goal.into for goal in self.together)

    def names(self, item: SceneObject) -> bool:
        """Whether any goal could mean this object, to be moved or as a support."""
        return any(s and s.selects(item) for goal in self.goals for s in (goal.what, goal.onto))

    def before(self, goal: Goal) -> list[Goal]:
        """The goals that one waits for, and those that they wait for in turn."""
        names, found = set(goal.after), []
        for other in reversed(self.goals) if names else ():
            if other.name in names:
                found.append(other)
                names.update(other.after)
        return found

    def fillers(self, goal: Goal) -> list[Goal]:
        """The goals that put something in this one's object, before it leaves with its contents."""
        return self._loading(goal) if goal.keep_contents else []

    def _loading(self, goal: Goal) -> list[Goal]:
        return [g for g in self.before(goal) if g.onto and g.onto.overlaps(goal.what)]

    def check(self, room: Room, origin: str) -> None:
        """Refuse positions that are on no surface, or off the floor. `origin` names the file."""
        for index, shared in enumerate(self.together):
            if shared.at is not None and room.floor.distance(*shared.at) > 0:
                raise BadFile(
                    f"{origin}: together[{index}].at: {list(shared.at)} is off the floor; "
                    "give metres in the map frame"
                )
        for index, goal in enumerate(self.goals):
            if goal.at is not None and room.surface_at(*goal.at) is None:
                nearest = room.nearest_surface(*goal.at)
                raise BadFile(
                    f"{origin}: goals[{index}].at: {list(goal.at)} is "
                    f"{nearest.footprint.distance(*goal.at):.2f} m off {nearest.name}; "
                    "give metres in the map frame, on a surface"
                )


def shipped_tasks() -> list[str]:
    """Names of the tasks that come with the package."""
    return sorted(Path(entry.name).stem for entry in _SHIPPED.iterdir())
