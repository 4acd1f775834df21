"""The benchmark's figures by team size, and one episode seen from above, as PNG files."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from piphen_ros.bench.transport.comparison import TEAMS, Figures, Rate, TransportSummary
from piphen_ros.bench.transport.episodes import PIPHEN, Trace, run_episode
from piphen_ros.scene.pose import Pose2
from piphen_ros.simulation.transport.layouts import HALL, Layout, draw_layout
from piphen_ros.simulation.transport.physics import CART_RADIUS, LENGTH, WIDTH
from piphen_ros.simulation.transport.world import STEP

_PANELS = {
    "success": "success",
    "collisions": "collisions per 1,000 steps",
    "delivered_error_cm": "error when delivered [cm]",
    "delivered_seconds": "time when delivered [s]",
    "compute_ms": "compute per step [ms]",
}
_PAPER = {"collisions": 1.2, "delivered_error_cm": 2.7}
_FRAMES, _TRAIL = 6, 80


def plot(summary: TransportSummary, path: Path) -> None:
    """Each figure against team size, with its 95% interval."""
    figure = Figure((15, 3.6), layout="constrained")
    methods = list(dict.fromkeys(row.method for row in summary.figures))
    for axes, (name, label) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for index, method in enumerate(methods):
            rows = [row for row in summary.figures if row.method == method and row.robots]
            x = np.array([row.robots for row in rows]) + 0.09 * (index - (len(methods) - 1) / 2)
            y, *bars = np.transpose([_point(row, name) for row in rows])
            axes.errorbar(x, y, bars, marker="o", markersize=4, linewidth=1, label=method)
        if name in _PAPER:
            axes.axhline(_PAPER[name], color="grey", linestyle=":", label="the paper's PIPHEN")
        axes.set(xlabel="robots", ylabel=label, xticks=TEAMS, ylim=(0, None))
    figure.legend(*figure.axes[1].get_legend_handles_labels(), loc="outside upper center", ncols=8)
    figure.savefig(path, dpi=80, format="png")


def picture(robots: int, seed: int, model: Path, path: Path) -> None:
    """Six moments of one of PIPHEN's episodes."""
    trace, layout = Trace(), draw_layout(seed, robots)
    run_episode(PIPHEN, robots, seed, model, trace)
    figure = Figure((15, 5.8), layout="constrained")
    steps = np.linspace(0, len(trace.poses) - 1, _FRAMES).astype(int).tolist()
    for axes, step in zip(figure.subplots(2, _FRAMES // 2).flat, steps, strict=True):
        _draw(axes, layout, trace, step)
    figure.savefig(path, dpi=80, format="png")


def _point(row: Figures, name: str) -> tuple[float, float, float]:
    """A value, and how far its interval reaches below and above."""
    if isinstance(rate := getattr(row, name, None), Rate):
        unit, (low, high) = 1000 if name == "collisions" else 1, rate.interval_95
        share = rate.count / rate.total
        return unit * share, unit * (share - low), unit * (high - share)
    if estimate := row.means[name]:
        return estimate.mean, estimate.margin or 0.0, estimate.margin or 0.0
    return np.nan, 0.0, 0.0


def _draw(axes: Axes, layout: Layout, trace: Trace, step: int) -> None:
    for wall in HALL.keep_out:
        corner = wall.x - wall.half_x, wall.y - wall.half_y
        axes.add_patch(Rectangle(corner, 2 * wall.half_x, 2 * wall.half_y, color="dimgrey"))
    axes.plot(*np.transpose(trace.poses[: step + 1])[:2], color="tab:blue", linewidth=1)
    for trail in np.transpose(trace.carts[max(step - _TRAIL, 0) : step + 1]):
        axes.plot(trail.real, trail.imag, color="tab:orange", linewidth=1)
        axes.add_patch(Circle((trail[-1].real, trail[-1].imag), CART_RADIUS, color="tab:orange"))
    for centre, robot in zip(trace.robots[step], layout.robots, strict=True):
        color = "tab:cyan" if robot["two_wheel"] else "tab:blue"
        axes.add_patch(Circle((centre.real, centre.imag), robot["radius"], color=color))
    outline = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * (LENGTH / 2, WIDTH / 2)
    axes.fill(*Pose2(*trace.poses[step]).apply(outline).T, color="saddlebrown", alpha=0.8)
    axes.fill(*layout.goal.apply(outline).T, fill=False, color="tab:green", linestyle="--")
    title = f"{(step + 1) * STEP:.0f} s"
    axes.set(xlim=(-7.2, 7.2), ylim=(-4, 4), aspect="equal", xticks=[], yticks=[], title=title)
