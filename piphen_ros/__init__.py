"""PIPHEN: cheap robots working as a team by sharing semantic graphs."""
