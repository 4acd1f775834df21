"""The built-in skills, and the steps that they share."""
