"""Task files, PDDL planning and the allocation of work."""
