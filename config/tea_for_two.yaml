# A task: what should end up where, in metres in the map frame. The planner finds the order.
#   piphen demo --task config/tea_for_two.yaml
version: 1
name: tea for two
goals:
  - {object: red plate, at: [0.0, -0.24]}
  - {object: red cup, at: [0.18, -0.22]}
  - {object: blue plate, at: [0.0, 0.24]}
  - {object: blue cup, at: [-0.18, 0.22]}
  # Objects can also go onto another:  {object: cup, count: all, onto: tray}
