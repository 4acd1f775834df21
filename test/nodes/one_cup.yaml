version: 1
floor: {size: [5.4, 4.9]}
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}
robots:
  robot1:
    start: {at: [0.0, -0.95], yaw_deg: 90}
simulation:
  objects:
    - {class: cup, color: red, at: [0.1, -0.24]}
