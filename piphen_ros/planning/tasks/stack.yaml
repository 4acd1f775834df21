# Lay a 15 cm block on another, as far out over its end as it will stand.
version: 1
name: stack
goals:
  - {object: red block, onto: blue block, skill: stack}
