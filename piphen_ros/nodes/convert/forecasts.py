"""What a robot expects of the next second."""

from geometry_msgs.msg import Point, Pose, Quaternion, Vector3

from piphen import msg
from piphen_ros.nodes.convert import basics
from piphen_ros.scene.forecast import AHEAD, SOURCES, Outlook
from piphen_ros.scene.room import MAP_FRAME


def encode_outlook(outlook: Outlook) -> msg.Outlook:
    """Every object's forecast, with standard deviations in place of variances."""
    message = msg.Outlook(seconds=AHEAD.tolist())
    basics.set_header(message.header, outlook.stamp, MAP_FRAME)
    sigmas = outlook.variances.swapaxes(1, 2) ** 0.5
    columns = outlook.positions.tolist(), outlook.orientations.tolist(), sigmas.tolist()
    for id_, positions, orientations, by_source in zip(outlook.ids, *columns, strict=True):
        poses = [
            Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(w=w, x=i, y=j, z=k))
            for (x, y, z), (w, i, j, k) in zip(positions, orientations, strict=True)
        ]
        spreads = {
            f"{source}_sigma": [Vector3(x=x, y=y, z=z) for x, y, z in rows]
            for source, rows in zip(SOURCES, by_source, strict=True)
        }
        message.forecasts.append(msg.Forecast(id=id_, poses=poses, **spreads))
    return message
