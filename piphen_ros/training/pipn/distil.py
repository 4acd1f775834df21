"""Train an ensemble with dropout, and distil all of its passes into one with three variances."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from piphen_ros.pipn.network import Design
from piphen_ros.pipn.predictor import CALIBRATION, KIND
from piphen_ros.scene.weights import Weights
from piphen_ros.training.course import Arrays, Course, as_arrays
from piphen_ros.training.pipn import losses
from piphen_ros.training.pipn.module import Network
from piphen_ros.training.pipn.samples import Batch, Dataset
from piphen_ros.training.recipe import Preset, Variant

_DROPOUT = 0.05
_Z90 = 1.645
_FINEST = 1e-9
"""The least variance that the student is asked for [m^2]."""


@dataclass(frozen=True)
class Plan:
    """A preset.

    Attributes:
        design: The network's sizes.
        members: Of the ensemble.
        passes: With dropout, by each member.
        frames: In a training sequence.
        steps: For each member and for the student, at full effort.
        batch: Sequences in a step.
        rate: The peak learning rate.
    """

    design: Design
    members: int
    passes: int
    frames: int
    steps: int
    batch: int
    rate: float


PLANS: dict[Preset, Plan] = {
    "edge": Plan(
        Design(width=64, graph_layers=2, time_blocks=2, task_width=16, task_layers=1),
        members=3,
        passes=4,
        frames=10,
        steps=3500,
        batch=32,
        rate=4e-3,
    ),
    "paper": Plan(
        Design(width=256, graph_layers=4, time_blocks=8, task_width=768, task_layers=2),
        members=5,
        passes=20,
        frames=32,
        steps=5000,
        batch=128,
        rate=1e-4,
    ),
}


def distil(course: Course, data: Dataset, spare: Dataset) -> Weights:
    """A model of the course's recipe. `spare` is kept out of training, to calibrate intervals."""
    recipe = course.recipe
    plan, variant = PLANS[recipe.preset], recipe.variant
    parts = {"hybrid": variant != "no_hybrid", "split": variant != "no_split"}
    design, steps = plan.design.model_copy(update=parts), recipe.scaled(plan.steps)
    example, size = data.batch(torch.arange(1))[:2], min(plan.batch, data.count)

    def draw() -> tuple[Tensor, Batch]:
        picks = torch.randint(data.count, (size,))
        return picks, _restyled(data.batch(picks))

    members = []
    for name in (f"member {number + 1}" for number in range(plan.members)):
        torch.manual_seed(course.seed(name))
        member = Network(design, example)
        member.dropping = _DROPOUT
        course.fit(
            name, member, lambda m=member: _member_loss(m, draw()[1], variant), steps, plan.rate
        )  # type: ignore[misc]
        members.append(member)
    stored = course.stage("lessons", partial(_lessons, course, members, data, plan))
    lessons = {name: torch.tensor(array, device=course.device) for name, array in stored.items()}
    student = members[0]
    student.dropping = 0.0
    course.fit(
        "student",
        student,
        lambda: _student_loss(student, *draw(), lessons, variant),
        steps,
        plan.rate / 2,
    )
    notes = {
        "design": design.model_dump(),
        "recipe": vars(recipe),
        "members": plan.members,
        "passes": plan.passes,
        "samples": data.frames * data.count,
    }
    return Weights(
        KIND, {**student.arrays(), CALIBRATION: _calibration(student, spare, size)}, notes
    )


def _restyled(batch: Batch) -> Batch:
    """Swap looks between sequences, so that they cannot be used to recognise a scene."""
    image = batch.inputs.image
    return batch._replace(
        inputs=batch.inputs._replace(image=image[:, torch.randperm(image.shape[1])])
    )


def _member_loss(member: Network, batch: Batch, variant: Variant) -> Tensor:
    output = member(batch.inputs, batch.basis)
    return losses.truth_loss(output, batch, variant) + 0.1 * losses.likelihood_loss(output, batch)


@torch.no_grad()
def _lessons(course: Course, members: list[Network], data: Dataset, plan: Plan) -> Arrays:
    """The ensemble's mean path, and its variances by source: (18), (19) and the Gaussian head."""
    torch.manual_seed(course.seed("lessons"))
    paths, variances = [], []
    for picks in course.track("dropout passes", torch.arange(data.count).split(plan.batch)):
        inputs, basis, _ = data.batch(picks)
        outputs = [member(inputs, basis) for member in members for _ in range(plan.passes)]
        passes = torch.stack([o.path for o in outputs]).unflatten(0, (plan.members, plan.passes))
        means = passes.mean(1)
        perception = losses.squares_by_heading(passes - means[:, None], basis).sum(1).mean(0)
        model = losses.squares_by_heading(means - means.mean(0), basis).sum(0)
        environment = torch.stack([o.variances[..., 2, :] for o in outputs]).mean(0)
        sources = [perception / (plan.passes - 1), model / (plan.members - 1), environment]
        paths.append(means.mean(0))
        variances.append((torch.stack(sources, -2) + _FINEST).log().half())
    return as_arrays({"path": torch.cat(paths, 1), "log_variances": torch.cat(variances, 1)})


def _student_loss(
    student: Network, picks: Tensor, batch: Batch, lessons: dict[str, Tensor], variant: Variant
) -> Tensor:
    """Follow the ensemble and the truth, and match each variance by the KL between Gaussians."""
    output, basis = student(batch.inputs, batch.basis), batch.basis
    excess = lessons["log_variances"][:, picks] - output.variances.log()
    divergence = (excess.clamp(max=3).exp() * (1 + (excess - 3).relu()) - excess - 1) / 2
    return (
        losses.truth_loss(output, batch, variant) / 2
        + losses.path_loss(output.path, lessons["path"][:, picks], basis)
        + 0.2 * losses.balanced(divergence.flatten(-2), basis)
    )


@torch.no_grad()
def _calibration(student: Network, spare: Dataset, size: int) -> np.ndarray:
    """Factors on the variance by time and axis, with which 90% intervals hold 90% of movers."""
    scores = []
    for picks in torch.arange(spare.count).split(size):
        inputs, basis, truth = spare.batch(picks)
        output = student(inputs, basis)
        ratios = losses.squares_by_heading(output.path - truth.path, basis) / output.variances.sum(
            -2
        )
        scores.append(ratios[truth.moving * basis.awake[..., 0, 0] > 0])
    if not len(moving := torch.cat(scores).cpu().numpy()):
        return np.ones(moving.shape[1:], np.float32)
    return (np.quantile(moving, 0.9, axis=0) / _Z90**2).astype(np.float32)
