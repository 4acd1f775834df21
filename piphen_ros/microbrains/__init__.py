"""The micro-brain host and the built-in modules."""
