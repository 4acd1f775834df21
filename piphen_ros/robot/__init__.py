"""The one XLeRobot description, and what derives from it."""
