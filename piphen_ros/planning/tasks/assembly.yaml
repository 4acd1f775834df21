# One robot holds a furniture foot on the bench, and the other fits a leg into its socket.
version: 1
name: assembly
together:
  - {skill: assembly, object: red block, into: blue block, depth: 0.03}
