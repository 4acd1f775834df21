"""The embedded MuJoCo backend."""

import os

# MuJoCo picks its OpenGL library on import, and its default needs a display.
os.environ.setdefault("MUJOCO_GL", "egl")
