"""How often the guard or the teacher stepped in."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel


class Tally(BaseModel, frozen=True):
    """A robot's own count since it was configured, or the sum of several.

    Attributes:
        skills: How many were started.
        teacher_skills: Those in which the teacher took over at least one motion.
        steps: Control steps during skills.
        guard: How many of those steps each of the guard's rules changed.
        interventions: How often anything else stepped in, by what it was.
    """

    skills: int = 0
    teacher_skills: int = 0
    steps: int = 0
    guard: dict[str, int] = {}
    interventions: dict[str, int] = {}

    @property
    def guard_share(self) -> float:
        """The share of steps that the guard changed. One that two rules changed counts twice."""
        return sum(self.guard.values()) / max(self.steps, 1)

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> Self:
        """The sum over robots or runs."""
        parts = list(tallies)
        return cls(
            skills=sum(part.skills for part in parts),
            teacher_skills=sum(part.teacher_skills for part in parts),
            steps=sum(part.steps for part in parts),
            guard=sum((Counter(part.guard) for part in parts), Counter()),
            interventions=sum((Counter(part.interventions) for part in parts), Counter()),
        )
