"""What a language model is asked: to write scenes and strategies, and to judge them.

Its replies are numbers and words from fixed lists, which are checked. None is ever run.
"""

import json
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, create_model

from piphen_ros.backends.props import KINDS
from piphen_ros.language.chat import BadReply, LanguageModel
from piphen_ros.planning.allocation import PICK_SECONDS, PLACE_SECONDS, SPEED
from piphen_ros.training.distill.corpus import Sample, Verdict
from piphen_ros.training.distill.scenes import LONGEST, TABLE, Scene
from piphen_ros.training.distill.settings import draw_setting

_SHAPES = {
    "cube": ("block", (0.08, 0.08, 0.08), 0.2),
    "post": ("block", (0.04, 0.03, 0.15), 0.07),
    **{name: (name, kind.size, kind.mass) for name, kind in KINDS.items()},
}
"""Each word's label, size [m] and mass [kg]."""
_EVENTS = {
    "slides to a stop": 1,
    "is let go a little above the table": 1,
    "runs into another object": 2,
    "just misses another object": 2,
    "meets another that slides towards it": 2,
    "glances off a heavier object": 2,
    "slides with a cup on it": 2,
    "shunts two others along": 3,
}
"""And how many objects each takes."""
_TABLES = ("an oily", "a polished", "a wooden", "a rubber-topped")
_CM = 100
_EXAMPLE = (
    '{"objects":[{"kind":"cube","friction":30,"x":-20,"y":5,"z":0,"vx":100,"vy":0,"end_x":-3,'
    '"end_y":5,"end_z":0},{"kind":"cup","friction":45,"x":10,"y":-25,"z":0,"vx":0,"vy":0,'
    '"end_x":10,"end_y":-25,"end_z":0}],"milliseconds":340}'
)
_SCENES = f"""You write physically exact test scenes on a level table, in whole centimetres.
Objects start upright and must not overlap. z is the height of an object's underside: 0 on the
table. vx and vy are in cm/s. friction is in hundredths, so alone it slides v^2 / (19.6 * friction).
end_x, end_y and end_z are where it comes to rest, and milliseconds is when all is at rest.
Sizes along x, y and z, and masses in kg: {
    json.dumps({w: (*(round(_CM * x, 1) for x in size), m) for w, (_, size, m) in _SHAPES.items()})
}
Example, in which a cube just misses a cup: {_EXAMPLE}"""
_WORLD = f"""A level table spans x from -{TABLE.half_x} to {TABLE.half_x} and y from -{TABLE.half_y}
to {TABLE.half_y}, and its top is at z = 0. Units are metres, kilograms and seconds. Positions are
of centres. Say whether this scene is physically sound."""
_TEAMS = f"""Robots 0.75 m wide drive round a table at {SPEED} m/s, and cannot pass through each
other. To make a move, a robot stands at its `from` for {PICK_SECONDS:g} s and then at its `to` for
{PLACE_SECONDS:g} s. A move can begin only once those in its `after` have begun."""
_PLANS = f"""{_TEAMS}
For each move, give the robot that makes it, and its turn: each robot takes its lowest turn first.
Example, in which robot 0 makes move 2 and then move 0, and robot 1 makes move 1:
{{"robots":[0,1,0],"turns":[1,0,0]}}"""
_X = Annotated[int, Field(ge=-90, le=90)]
_Y = Annotated[int, Field(ge=-60, le=60)]
_Z = Annotated[int, Field(ge=0, le=20)]
_Speed = Annotated[int, Field(ge=-200, le=200)]


class _Thing(BaseModel):
    # Servers can hold a model to the bounds of a whole number, but few to those of a fraction.
    kind: Literal["cube", "post", "block", "plate", "cup", "cutlery", "tray"]
    friction: int = Field(ge=5, le=100)
    x: _X
    y: _Y
    z: _Z
    vx: _Speed
    vy: _Speed
    end_x: _X
    end_y: _Y
    end_z: _Z


class _Opinion(BaseModel):
    reason: str = Field(max_length=120)
    sound: bool


def write_scene(model: LanguageModel, id_: str, seed: int) -> Sample:
    """A scene on a random theme, with the model's claim of how it ends."""
    rng = np.random.default_rng([seed, 3])
    kind, event, table = (str(rng.choice(list(words))) for words in (_SHAPES, _EVENTS, _TABLES))
    theme, sample = f"a {kind} {event}", Sample(id=id_, author=model.name)
    schema = create_model(
        "Scene",
        objects=(list[_Thing], Field(min_length=1, max_length=_EVENTS[event])),
        milliseconds=(int, Field(ge=50, le=round(1000 * LONGEST))),
    )
    prompt = f"Write a new scene on {table} table in which {theme}."
    try:
        story: Any = model.ask(_SCENES, prompt, schema, temperature=0.9, seed=seed % 2**31)
    except BadReply as error:
        return sample.model_copy(update={"malformed": str(error)})
    if all(thing.model_dump_json(exclude={"kind"})[1:] in _EXAMPLE for thing in story.objects):
        return sample.model_copy(update={"malformed": "it only repeats the example's numbers"})
    bodies = [_body(thing, story.milliseconds / 1000) for thing in story.objects]
    return sample.model_copy(update={"scene": Scene(theme=theme, bodies=bodies)})


def write_strategy(model: LanguageModel, id_: str, setting: int) -> Sample:
    """The model's way of sharing the moves of the setting with this seed. It can miss none."""
    sample, drawn = Sample(id=id_, author=model.name, setting=setting), draw_setting(setting)
    robots, moves = len(drawn.robots), len(drawn.moves)
    schema = create_model("Strategy", robots=_each(moves, robots), turns=_each(moves, moves))
    prompt = f"{_describe(setting)}\nGive the strategy that ends soonest."
    try:
        plan: Any = model.ask(_PLANS, prompt, schema, temperature=0.9, seed=setting % 2**31)
    except BadReply as error:
        return sample.model_copy(update={"malformed": str(error)})
    order = sorted(range(moves), key=plan.turns.__getitem__)
    shares = tuple(tuple(m for m in order if plan.robots[m] == robot) for robot in range(robots))
    return sample.model_copy(update={"shares": shares})


def _each(moves: int, choices: int) -> Any:
    """A field with one of so many choices for each move."""
    choice: Any = Annotated[int, Field(ge=0, le=choices - 1)]
    return list[choice], Field(min_length=moves, max_length=moves)


def judge(model: LanguageModel, sample: Sample, verdict: Verdict) -> Verdict:
    """The verdict on a sample that its replay has passed, once the model has had its say."""
    if sample.setting is not None:
        system = f"{_TEAMS} Say whether this strategy is sound: quick, and free of conflict."
        prompt = f"{_describe(sample.setting)}\nEach robot's moves: {json.dumps(sample.shares)}"
    else:
        system = _WORLD
        prompt = _outline(sample)
    try:
        opinion = model.ask(system, prompt, _Opinion)
    except BadReply as error:
        return verdict.model_copy(update={"reason": f"kept on its replay alone: {error}"})
    rejection = {"fault": "judged", "reason": f"{model.name}: {opinion.reason}"}
    return verdict if opinion.sound else verdict.model_copy(update=rejection)


def _body(thing: _Thing, seconds: float) -> dict[str, object]:
    label, size, mass = _SHAPES[thing.kind]
    end = thing.end_x / _CM, thing.end_y / _CM, thing.end_z / _CM + size[2] / 2
    return {
        "label": label,
        "size": size,
        "mass": mass,
        "friction": thing.friction / 100,
        "position": (thing.x / _CM, thing.y / _CM, thing.z / _CM + size[2] / 2),
        "velocity": (thing.vx / _CM, thing.vy / _CM, 0.0),
        "path": [{"t": seconds, "position": end}],
    }


def _describe(seed: int) -> str:
    setting = draw_setting(seed)
    table = setting.team.fleet.room.surfaces[0].footprint
    moves = [
        dict(zip(("from", "to"), setting.stands(move), strict=True))
        | {"number": number, "after": [setting.moves.index(other) for other in move.after]}
        for number, move in enumerate(setting.moves)
    ]
    robots = [robot.position for robot in setting.robots.values()]
    size = 2 * table.half_x, 2 * table.half_y
    return _rounded({"table_size": size, "robots_at": robots, "moves": moves})


def _outline(sample: Sample) -> str:
    """A scene, with at most four waypoints for each object."""
    data = sample.model_dump(exclude_defaults=True)["scene"]
    for body in data["bodies"]:
        path = body.get("path", ())
        body["path"] = [(p["t"], p["position"]) for p in path[:: -(len(path) // 4 + 1)][::-1]]
    return _rounded(data)


def _rounded(data: object) -> str:
    """As tight JSON with three decimals."""
    short = json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 3))
    return json.dumps(short, separators=(",", ":"))
