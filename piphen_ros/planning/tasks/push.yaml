# Send a block of unknown friction sliding along the table, so that it stops on a point.
version: 1
name: push
goals:
  - {object: red block, at: [0.3, -0.25], skill: push}
