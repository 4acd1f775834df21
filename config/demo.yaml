# The demo's fleet: two single-arm robots at the paper's table.
#   piphen up config/demo.yaml      and then, in another terminal:      piphen task table
# Lengths are in metres, in the map frame. docs/files.md lists every key.
version: 1
backend: mujoco

floor: {size: [5.4, 4.9]} # The robots stay inside it.
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}

robots: # A robot's name is also its ROS namespace.
  robot1:
    start: {at: [0.0, -0.95], yaw_deg: 90}
  robot2:
    start: {at: [0.0, 0.95], yaw_deg: -90}

simulation:
  world: table # Twelve objects at random; `tray` has cups and a tray instead.
  seed: 0
