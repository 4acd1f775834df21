# Two different robots, and objects of your own choosing.
#   piphen demo --fleet config/mixed.yaml --task config/tea_for_two.yaml
version: 1

floor: {size: [5.4, 4.9]}
surfaces:
  table: {size: [1.2, 0.7], height: 0.74}

robots:
  butler:
    base: omni
    arms: [left, right]
    start: {at: [0.0, -0.95], yaw_deg: 90}
  runner:
    base: two_wheel
    arms: [right]
    start: {at: [0.0, 0.95], yaw_deg: -90}
    limits: {base_speed: 0.2} # The safety guard enforces it [m/s].

microbrains:
  - name: stability
    options: {min_tilt_deg: 10}

simulation:
  objects: # In place of a seeded world. Keep them within reach: 0.14 m of an edge.
    - {class: plate, color: red, at: [-0.35, -0.22]}
    - {class: cup, color: red, at: [0.4, -0.24]}
    - {class: plate, color: blue, at: [0.35, 0.22]}
    - {class: cup, color: blue, at: [-0.4, 0.24]}
