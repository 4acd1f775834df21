# One robot puts three ingredients on a plate at the counter, and the other serves it at the table.
version: 1
name: kitchen
goals:
  - {name: salad, object: red block, from: counter, onto: plate, robots: [robot1]}
  - {name: salad, object: green block, from: counter, onto: plate, robots: [robot1]}
  - {name: salad, object: yellow block, from: counter, onto: plate, robots: [robot1]}
  - {after: salad, object: plate, keep_contents: true, at: [0.6, -0.92], robots: [robot2]}
