"""The physical prior: a rigid-body rollout, whose errors the network learns to correct."""

from piphen_ros.pipn.prior.pairs import neighbours
from piphen_ros.pipn.prior.rollout import Bodies, Pushers, Rollout, roll_out

__all__ = ["Bodies", "Pushers", "Rollout", "neighbours", "roll_out"]
