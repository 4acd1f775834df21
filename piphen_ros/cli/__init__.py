"""The piphen command, one file per verb."""
