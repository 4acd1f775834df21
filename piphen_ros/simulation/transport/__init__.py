"""A factory floor on which unlike robots carry one long load. docs/transport.md has its rules."""
