"""`piphen train distill`, and the options that its benchmark shares."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from piphen_ros.training.recipe import DEFAULT_VLM, Recipe, Stage

if TYPE_CHECKING:
    from piphen_ros.training.distill.outcome import Outcome

_BY_DEFAULT = "on the server in PIPHEN_LLM_URL, or `none`. By default PIPHEN_LLM_MODEL, if set."
Generator = Annotated[str, Option(metavar="NAME", help=f"Writes samples: a model {_BY_DEFAULT}")]
Judge = Annotated[str, Option(metavar="NAME", help=f"Judges them: a model {_BY_DEFAULT}")]
Vlm = Annotated[
    str, Option(metavar="MODEL", help="The vision-language model: a hub id, a folder or `none`.")
]
Effort = Annotated[float, Option(metavar="X", min=0.001, max=100, help="Scales data and steps.")]
_KEYS = {
    "strategy": "strategy: {}",
    "pipn": "predictor: {{name: pipn, options: {{model: {}}}}}  # Under each robot.",
    "hen": "controller: {{name: hen, options: {{model: {}}}}}  # Under each robot.",
    "vlm": "microbrain_hosts: {{vision: [{{name: inspection, options: {{model: {}}}}}]}}",
}


def train(
    out: Annotated[Path, Option(metavar="DIR", help="For the samples and the models.")],
    until: Annotated[Stage, Option(help="Stop after this stage.")] = "deploy",
    generator: Generator = "",
    judge: Judge = "",
    vlm: Vlm = DEFAULT_VLM,
    seed: Annotated[int, Option(metavar="S", min=0)] = 0,
    effort: Effort = 1.0,
) -> None:
    """Generate scenes and strategies, purify them in MuJoCo, and tune the models on the rest."""
    from piphen_ros.training.distill.pipeline import Models, distill

    recipe, models = Recipe(seed=seed, effort=effort), Models.named(generator, judge, vlm)
    result = distill(out, recipe, models, until, _report)
    for group, counts in result.tally().items():
        typer.echo(f"{group}: {', '.join(f'{n} {fate}' for fate, n in counts.most_common())}")


def _report(path: Path, outcome: Outcome) -> None:
    typer.echo(f"{path} is {outcome}")
    if outcome.better:
        quoted = json.dumps(str(path.resolve()), ensure_ascii=False)
        typer.echo(f"  To use it, add to the fleet file: {_KEYS[path.stem].format(quoted)}")
        if path.stem == "hen":
            driven = "driven only an ideal robot" if "loop" in outcome.measure else "never driven"
            typer.echo(f"  It has {driven}: try it in `piphen demo` before any real robot.")
    else:
        typer.echo("  Keep to what you use now, or try a higher --effort.")
