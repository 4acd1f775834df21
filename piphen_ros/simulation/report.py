"""The scorecard of a simulated run."""

from pydantic import BaseModel

from piphen_ros.cerebellum.tally import Tally
from piphen_ros.scene.overhang import DARING

MAX_PUSHES = 2


class Push(BaseModel):
    """How an object was pushed.

    Attributes:
        friction: Its true coefficient.
        touches: How often a robot touched it.
        free_slide_cm: From where it was last touched to where it lies.
    """

    friction: float
    touches: int
    free_slide_cm: float

    @property
    def fault(self) -> str:
        """Which rule was broken, if any."""
        if self.touches > MAX_PUSHES:
            return f"touched {self.touches} times, not {MAX_PUSHES}"
        return "carried there, not sent sliding" if self.touches and self.free_slide_cm < 1 else ""


class Stack(BaseModel):
    """How far a block sticks out over its support, and that as a share of the critical overhang."""

    overhang_cm: float
    critical_share: float

    @property
    def fault(self) -> str:
        """Which rule was broken, if any."""
        timid = self.critical_share < DARING
        return f"at only {self.critical_share:.0%} of its critical overhang" if timid else ""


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
    pushes: list[Push] = []
    stacks: list[Stack] = []
    unfinished: list[str]
    brain_message: str = ""
    brain_failures: list[str] = []
    tally: Tally = Tally()

    @property
    def speed(self) -> float:
        """Simulated seconds for each second on the wall clock."""
        return self.sim_seconds / max(self.wall_seconds, 1e-9)
