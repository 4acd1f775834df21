"""The fleet file, the topic table and the process list."""
