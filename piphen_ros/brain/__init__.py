"""Fusion of the robots' graphs, and the fleet's loop."""
