"""Training PIPN."""
