"""Checking where results will go before a long run, not after it."""

from pathlib import Path

from piphen_ros.scene.errors import PiphenError


def check_writable(*paths: Path | None) -> None:
    """Raise a PiphenError unless each given file can be written. Nothing is changed."""
    for path in filter(None, paths):
        try:
            existed = path.exists()
            path.open("ab").close()
            if not existed:
                path.unlink()
        except OSError as error:
            remedy = "choose a file that you can write"
            raise PiphenError(f"{path}: {error.strerror}; {remedy}") from error


def check_distinct(out: Path, *inputs: Path) -> None:
    """Raise a PiphenError if writing `out` would destroy one of the inputs."""
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise PiphenError(f"{out}: it is also an input; choose another --out")
