"""A fleet in Rerun: robots, graphs, predictions, uncertainty and plan."""

import os
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import rerun as rr
import rerun.blueprint as rrb
from numpy.typing import NDArray

from piphen_ros.brain.fusion import Fusion
from piphen_ros.brain.progress import TaskResult
from piphen_ros.fleet.config import Fleet
from piphen_ros.planning.task import Task
from piphen_ros.recording import sketch
from piphen_ros.recording.sketch import Label, Line, Shape, Solid
from piphen_ros.recording.tape import Event
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.forecast import Outlook
from piphen_ros.scene.graph import BRAIN, GRAPH_PERIOD, SemanticGraph
from piphen_ros.scene.signals import Frame
from piphen_ros.scene.skills import SkillRequest, SkillResult

LIGHT = frozenset({SemanticGraph, SkillRequest, SkillResult, Task, TaskResult})
"""What it needs. It also shows an Outlook and a Frame."""
NO_TELEMETRY = {"CI": "1"}
"""Rerun sends no usage data under this, and its owner's own settings stay as they are."""


class Viewer:
    """Draws events in a window, or into a file. Use it as a context manager.

    The robots' graphs are fused here as the brain fuses them, so no brain need be running.

    Args:
        fleet: The room and the robots.
        save: An .rrd file to write in place of opening a window.
        cameras: The robots whose images will be shown.

    Raises:
        PiphenError: If there is neither a file nor a display.
    """

    def __init__(self, fleet: Fleet, save: Path | None, cameras: Sequence[str] = ()) -> None:
        if not (save or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise PiphenError("there is no display; write a file for Rerun with --save FILE.rrd")
        os.environ.update(NO_TELEMETRY)
        self._fleet, self._fusion = fleet, Fusion(fleet.room)
        self._stream = stream = rr.RecordingStream("PIPHEN")
        if save:
            stream.save(save)
        else:
            _open_window(stream)
        stream.send_blueprint(_layout(fleet, cameras))
        stream.log("map", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        self._drawn: dict[str, list[Shape]] = {}
        for group, shapes in sketch.room(fleet).items():
            self._draw(f"room/{group}", shapes, static=True)
        self._graphs: dict[str, SemanticGraph] = {}
        self._began: float | None = None
        self._period = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw_world()
        self._stream.disconnect()

    def show(self, event: Event) -> None:
        """Take in the next event."""
        time, source, value = event
        self._began = time if self._began is None else self._began
        if (period := round((time - self._began) / GRAPH_PERIOD)) != self._period:
            self._draw_world()
            self._period = period
            self._stream.set_time("time", duration=period * GRAPH_PERIOD)
        match value:
            case SemanticGraph() if source != BRAIN:
                self._graphs[source] = value
            case Outlook():
                self._draw(f"predictions/{source}", sketch.predictions(value))
            case Frame():
                self._stream.log(f"cameras/{source}", rr.Image(value.color).compress(80))
            case SkillRequest():
                self._note(source, f"{value.skill} {value.color} {value.label}")
            case Task():
                self._draw("goals", sketch.goals(value, self._fleet))
                self._note(source, f"task {value.name}")
            case SkillResult() | TaskResult():
                self._note(source, value.message, failed=not value.success)

    def _draw_world(self) -> None:
        graphs = [self._graphs[name] for name in sorted(self._graphs)]
        fused = self._fusion.fuse(graphs, self._period * GRAPH_PERIOD)
        for group, shapes in sketch.world(fused, self._graphs, self._fleet).items():
            self._draw(group, shapes)
        for graph in graphs:
            self._draw(f"graphs/{graph.source}", sketch.beliefs(graph, self._fleet))

    def _note(self, source: str, text: str, *, failed: bool = False) -> None:
        words = " ".join(f"{source}: {text}".split())
        self._stream.log("events", rr.TextLog(words, level="WARN" if failed else "INFO"))

    def _draw(self, group: str, shapes: Sequence[Shape], *, static: bool = False) -> None:
        """One entity for each kind of shape, logged only when it changes."""
        kinds: dict[str, list[Shape]] = {kind: [] for kind in _BUILDERS}
        for shape in shapes:
            kinds[shape.kind if isinstance(shape, Solid) else type(shape).__name__.lower()].append(
                shape
            )
        for kind, batch in kinds.items():
            path = f"map/{group}/{kind}"
            if batch != self._drawn.get(path, []):
                self._drawn[path] = batch
                content = _BUILDERS[kind](batch) if batch else rr.Clear(recursive=False)
                self._stream.log(path, content, static=static)


def _open_window(stream: rr.RecordingStream) -> None:
    program = str(Path(sysconfig.get_path("scripts"), "rerun"))  # It may not be on the PATH.
    try:
        rr.spawn(
            memory_limit="2GB", hide_welcome_screen=True, executable_path=program, recording=stream
        )
    except RuntimeError as error:
        raise PiphenError(f"Rerun did not start: {error}; write a file with --save") from error


def _layout(fleet: Fleet, cameras: Sequence[str]) -> rrb.Blueprint:
    x, y, *_ = fleet.room.surfaces[0].footprint
    eye = rrb.EyeControls3D(position=(x + 1.7, y - 0.2, 1.9), look_target=(x, y, 0.6))
    # Rerun draws text over all else, so names wait to be switched on in the panel on the left.
    names = "names", "room/places", "room/keep_out"
    hidden: Any = {f"map/{group}/label": rrb.EntityBehavior(visible=False) for group in names}
    scene = rrb.Spatial3DView(
        origin="map", name="Fleet", eye_controls=eye, background=(24, 26, 30), overrides=hidden
    )
    side = [rrb.Spatial2DView(origin=f"cameras/{name}", name=name) for name in cameras]
    text_only = rrb.TextLogColumns(text_log_columns=["body"])
    events = rrb.TextLogView(origin="events", name="Events", columns=text_only)
    panes = rrb.Horizontal(scene, rrb.Vertical(*side, events), column_shares=(5, 2))
    return rrb.Blueprint(
        panes, rrb.SelectionPanel(state="collapsed"), rrb.TimePanel(state="collapsed")
    )


def _colors(shapes: Sequence[Shape]) -> NDArray[np.uint8]:
    return np.rint(255 * np.array([shape.color for shape in shapes])).astype(np.uint8)


def _placed(solids: Sequence[Solid]) -> dict[str, Any]:
    return {
        "centers": np.array([solid.center for solid in solids], np.float32),
        "quaternions": np.array([solid.rotation for solid in solids], np.float32),
        "colors": _colors(solids),
        "fill_mode": "solid" if solids[0].color[3] == 1 else "TransparentFillMajorWireframe",
    }


def _sizes(solids: Sequence[Solid]) -> NDArray[np.float32]:
    return np.array([solid.size for solid in solids], np.float32)


def _cylinders(solids: Sequence[Solid]) -> rr.Cylinders3D:
    sizes = _sizes(solids)
    return rr.Cylinders3D(lengths=sizes[:, 2], radii=sizes[:, 0] / 2, **_placed(solids))


def _lines(lines: Sequence[Line]) -> rr.LineStrips3D:
    strips = [np.array(line.points, np.float32) for line in lines]
    return rr.LineStrips3D(strips, colors=_colors(lines), radii=[line.width / 2 for line in lines])


def _labels(labels: Sequence[Label]) -> rr.Points3D:
    points, texts = [label.position for label in labels], [label.text for label in labels]
    return rr.Points3D(points, labels=texts, colors=_colors(labels), radii=1e-4, show_labels=True)


_BUILDERS: dict[str, Callable[[Any], rr.AsComponents]] = {
    "box": lambda solids: rr.Boxes3D(sizes=_sizes(solids), **_placed(solids)),
    "ellipsoid": lambda solids: rr.Ellipsoids3D(half_sizes=_sizes(solids) / 2, **_placed(solids)),
    "cylinder": _cylinders,
    "line": _lines,
    "label": _labels,
}
