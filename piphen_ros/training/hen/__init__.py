"""Training the HEN."""
