"""Skills, trajectory optimisation and the safety guard."""
