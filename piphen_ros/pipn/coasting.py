"""Moving tracks along a forecast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from piphen_ros.pipn.observer import Observer, View
from piphen_ros.pipn.paths import state_at
from piphen_ros.pipn.rotations import CONJUGATE, compose, from_angles, to_angles
from piphen_ros.scene.forecast import AHEAD, Evidence, Outlook
from piphen_ros.scene.objects import SceneObject
from piphen_ros.scene.pose import vec3

_STILL = (0.0, 0.0, 0.0)
_SETTLED = 0.005
"""An object with less than this left to travel has stopped [m]."""
_TIPPED = 0.1
"""A smaller tilt is not given to a track that stands level [rad]."""


def coast(
    outlook: Outlook, objects: Sequence[SceneObject], start: float, end: float
) -> list[SceneObject]:
    """The objects at `end`, given them at `start` [s]. Those not in the outlook are unchanged."""
    rows = {id_: row for row, id_ in enumerate(outlook.ids)}
    paths = np.concatenate([outlook.positions, outlook.orientations], 2)
    times = (start, end, end + AHEAD[1], np.inf)
    was, now, soon, last = (state_at(paths, time - outlook.stamp) for time in times)
    to_go = np.linalg.norm(last[:, :3] - now[:, :3], axis=1)
    # A hidden object goes to where the forecast has it, which may correct its present as well.
    moves = (paths[:, 1:] != paths[:, :1]).any((1, 2))
    velocities = (soon - now)[:, :3] / AHEAD[1] * (to_go > _SETTLED)[:, None]
    turns = compose(now[:, 3:], was[:, 3:] * CONJUGATE)
    coasted = []
    for item in objects:
        row = rows.get(item.id)
        if row is None:
            coasted.append(item)
        elif not moves[row]:
            coasted.append(replace(item, velocity=_STILL) if any(item.velocity) else item)
        else:
            turned = compose(turns[row], from_angles(np.array([(*item.tilt, item.yaw)])))
            roll, pitch, yaw = to_angles(turned)[0].tolist()
            tilt = (roll, pitch) if any(item.tilt) or np.hypot(roll, pitch) > _TIPPED else item.tilt
            position, velocity = vec3(now[row, :3]), vec3(velocities[row])
            coasted.append(replace(item, position=position, velocity=velocity, yaw=yaw, tilt=tilt))
    return coasted


class PriorAlone:
    """Forecasts by physics with no network, and no variances: the baseline that PIPN corrects.

    Attributes:
        view: Of the last frame.
    """

    view: View

    def __init__(self) -> None:
        self._observer, self._outlook = Observer(), Outlook()

    def foresee(self, evidence: Evidence) -> Outlook:
        """Take in the next frame."""
        self.view = self._observer.observe(evidence)
        states = self.view.paths.states
        self._outlook = Outlook(
            evidence.stamp, self.view.things.ids, states[..., :3], states[..., 3:7]
        )
        return self._outlook

    def predict(
        self, objects: Sequence[SceneObject], start: float, end: float
    ) -> list[SceneObject]:
        """The objects at time `end`, given them at time `start` [s]."""
        return coast(self._outlook, objects, start, end)
