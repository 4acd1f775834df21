"""The embedded MuJoCo backend."""
