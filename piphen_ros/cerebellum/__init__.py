"""One robot's loop."""
