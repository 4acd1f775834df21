"""The scorecard of a simulated run."""

from pydantic import BaseModel

from piphen_ros.cerebellum.tally import Tally


class Report(BaseModel):
    """What `--report` writes. docs/benchmarks.md defines each figure.

    All but the last three fields come from the simulator's state and contacts, never from what the
    robots believe.
    """

    version: int = 1
    task: str
    seed: int
    robots: int
    controller: str
    success: bool
    subtasks_done: int
    subtasks: int
    sim_seconds: float
    wall_seconds: float
    position_error_cm: float | None
    heading_error_deg: float | None = None
    collisions: int
    furniture_contacts: int
    balance: float
    working_seconds: dict[str, float]
    cup_touchdown_cm_s: float | None
    unfinished: list[str]
    brain_message: str = ""
    brain_failures: list[str] = []
    tally: Tally = Tally()

    @property
    def speed(self) -> float:
        """Simulated seconds for each second on the wall clock."""
        return self.sim_seconds / max(self.wall_seconds, 1e-9)
