"""Task worlds, scoring from ground truth, and the lock-step runner."""
