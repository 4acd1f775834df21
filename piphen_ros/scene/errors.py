"""The root exception, and the failures that every layer can raise."""

from collections.abc import Iterable


class PiphenError(Exception):
    """Base of every error that PIPHEN raises on purpose. Its message is meant for the user."""


class UnknownName(PiphenError):
    """A name is not among the valid choices."""

    def __init__(self, kind: str, name: str, choices: Iterable[str]) -> None:
        super().__init__(f"unknown {kind} {name!r}; choose from: {', '.join(sorted(choices))}")


class BadFile(PiphenError):
    """A file that the user wrote cannot be used."""


class BadMessage(PiphenError):
    """Input from another process was refused."""
