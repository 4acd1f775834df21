# Four place settings, two on each long side of a 1.2 x 0.7 m table centred on the map's origin.
version: 1
name: table
goals:
  - {object: red cutlery, at: [-0.435, -0.25], yaw_deg: 90}
  - {object: red plate, at: [-0.30, -0.24]}
  - {object: red cup, at: [-0.14, -0.22]}

  - {object: green cutlery, at: [0.165, -0.25], yaw_deg: 90}
  - {object: green plate, at: [0.30, -0.24]}
  - {object: green cup, at: [0.46, -0.22]}

  - {object: blue cutlery, at: [0.435, 0.25], yaw_deg: -90}
  - {object: blue plate, at: [0.30, 0.24]}
  - {object: blue cup, at: [0.14, 0.22]}

  - {object: yellow cutlery, at: [-0.165, 0.25], yaw_deg: -90}
  - {object: yellow plate, at: [-0.30, 0.24]}
  - {object: yellow cup, at: [-0.46, 0.22]}
