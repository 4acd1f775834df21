"""Drive one simulated robot by its skills, without ROS or a brain."""

from piphen_ros.fleet.config import Fleet
from piphen_ros.scene.skills import SkillRequest
from piphen_ros.simulation.lockstep import Lockstep

FLEET = """
version: 1
floor: {size: [4, 4]}
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}
robots:
  waiter:
    start: {at: [0, -0.9], yaw_deg: 90}
simulation:
  objects: [{class: cup, color: red, at: [0.3, -0.26]}]
"""

with Lockstep(Fleet.parse(FLEET, "the example")) as fleet:
    print(fleet.wait(fleet.send("waiter", SkillRequest("look", position=(0, 0, 0.74)))).message)
    (cup,) = fleet.robots["waiter"].graph().objects
    for request in (
        SkillRequest("pick", object_id=cup.id),
        SkillRequest("place", position=(-0.2, -0.25, 0.74)),
    ):
        print(fleet.wait(fleet.send("waiter", request)).message)
