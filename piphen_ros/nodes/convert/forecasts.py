"""What a robot expects of the next second."""

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3

from piphen import msg
from piphen_ros.nodes.convert import basics
from piphen_ros.scene.forecast import AHEAD, SOURCES, Outlook
from piphen_ros.scene.room import MAP_FRAME

MAX_FORECASTS = 50
"""Converting more would hold up the control loop, which shares the process."""


def encode_outlook(outlook: Outlook) -> msg.Outlook:
    """The objects' forecasts. Of too many, those that move most or are least sure are kept."""
    message = msg.Outlook(seconds=AHEAD.round(3).tolist())
    basics.set_header(message.header, outlook.stamp, MAP_FRAME)
    travel = outlook.positions[:, -1] - outlook.positions[:, 0]
    unrest = np.square(travel).sum(1) + outlook.variances[:, -1].sum((1, 2))
    for row in sorted(np.argsort(-unrest)[:MAX_FORECASTS].tolist()):
        positions, orientations = (
            outlook.positions[row].tolist(),
            outlook.orientations[row].tolist(),
        )
        sigmas = np.sqrt(outlook.variances[row]).swapaxes(0, 1).tolist()
        poses = [
            Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(w=w, x=i, y=j, z=k))
            for (x, y, z), (w, i, j, k) in zip(positions, orientations, strict=True)
        ]
        spreads = {
            f"{source}_sigma": [Vector3(x=x, y=y, z=z) for x, y, z in rows]
            for source, rows in zip(SOURCES, sigmas, strict=True)
        }
        message.forecasts.append(msg.Forecast(id=outlook.ids[row], poses=poses, **spreads))
    return message
