"""All that a robot's perception process does: frames in, sightings out."""

from piphen_ros.fleet.config import Fleet
from piphen_ros.perception.history import History
from piphen_ros.scene import plugins
from piphen_ros.scene.signals import Frame, JointReading, Sighting


class Eye:
    """Runs a robot's detector on each frame, from where the head was at that moment."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        config = fleet.robot(name)
        self._model = config.model
        self._heights = sorted({surface.height for surface in fleet.room.surfaces})
        self._joints: History[JointReading] = History()
        self._detector: plugins.Detector = plugins.create(
            "detector", config.detector.name, **config.detector.options
        )

    def feel(self, joints: JointReading) -> None:
        """Note where the joints are."""
        self._joints.add(joints.stamp, joints)

    def see(self, frame: Frame) -> Sighting | None:
        """Describe a frame, or return None if the head's pose at its stamp is not known."""
        joints = self._joints.at(frame.stamp)
        if joints is None:
            return None
        camera = self._model.camera_in_base(joints.positions)
        return self._detector.detect(frame, camera, self._heights)
