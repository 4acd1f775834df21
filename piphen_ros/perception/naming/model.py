"""Finding the image model in the form that runs, and preparing it on first use."""

import hashlib
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from piphen_ros.perception.naming import vocabulary
from piphen_ros.scene.errors import PiphenError

DEFAULT_MODEL = "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
CHECKPOINT = ("config.json", "tokenizer.json", "model.safetensors")
GRAPH, TABLE = "image.onnx", "phrases.npz"
_FORMAT = 1
"""Raise this when the graph changes, so that prepared models are made afresh."""
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?")
_TIME_LIMIT = 3600.0
_LOG = logging.getLogger(__name__)


class ModelUnavailable(PiphenError):
    """The image model cannot be had or used."""

    def __init__(self, model: str, problem: str) -> None:
        super().__init__(f"naming model {model!r}: {problem}")


def recipe() -> str:
    """A digest of all that a prepared model depends on besides its checkpoint."""
    return _digest(_FORMAT, vocabulary.TEMPLATE, vocabulary.phrases())


def prepare(model: str = DEFAULT_MODEL) -> Path:
    """The folder of a model that is ready to run. The first call may download and convert it.

    Args:
        model: A hub id with an optional `@revision`, a folder holding a SigLIP checkpoint, or a
            folder that this function returned, on this computer or another.

    Raises:
        ModelUnavailable: If it cannot be found, downloaded or converted.
    """
    source, identity = _identify(model)
    if (Path(source) / GRAPH).is_file():
        return Path(source)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    target = cache / "piphen" / "naming" / _digest(identity, recipe())
    if not (target / GRAPH).is_file():
        _LOG.warning("Fetching and preparing the image model %s; this takes minutes, once", model)
        _convert(model, source, target)
    return target


def _identify(model: str) -> tuple[str, object]:
    """A hub id or an absolute folder, and a value that changes with its weights."""
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for an unknown user)
    try:
        if model and folder.is_dir():
            files = () if (folder / GRAPH).is_file() else CHECKPOINT
            states = [(folder / name).stat() for name in files]
            source = str(folder.resolve())
            return source, [source, *((state.st_size, state.st_mtime_ns) for state in states)]
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}; it needs {', '.join(CHECKPOINT)}"
        raise ModelUnavailable(model, problem) from error
    if not _HUB_ID.fullmatch(model):
        raise ModelUnavailable(model, "no such folder; give a folder, or a hub id as owner/name")
    return model, model


def _convert(model: str, source: str, target: Path) -> None:
    """Convert in a child process, which takes the memory and the hub's client with it."""
    command = [sys.executable, "-P", "-m", f"{__package__}.convert", source, str(target)]
    environment = os.environ | {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    try:
        subprocess.run(
            command, check=True, env=environment, capture_output=True, timeout=_TIME_LIMIT
        )
    except subprocess.TimeoutExpired as error:
        problem = "not ready after an hour; download it yourself and give its folder"
        raise ModelUnavailable(model, problem) from error
    except subprocess.CalledProcessError as error:
        problem = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if error.returncode < 0:
            problem = "its conversion was killed; free 2 GB of memory and try again"
        raise ModelUnavailable(model, problem) from error


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
