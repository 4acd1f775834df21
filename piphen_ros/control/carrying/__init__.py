"""Several robots under one load: their formation, its route, and each robot's share of a move."""
