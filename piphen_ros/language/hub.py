"""Getting a pretrained model's files, and running an ONNX graph. Telemetry is off in both."""

import os
from pathlib import Path
from typing import Any

from piphen_ros.scene.errors import PiphenError

_HUB_TIMEOUT = 5.0


def fetch(source: str, name: str) -> Path:
    """One file of a model: from a folder, else the hub's local cache, else the hub.

    Args:
        source: An absolute folder, or a hub id with an optional `@revision`.
        name: The file's path in it.
    """
    if Path(source).is_absolute():
        return Path(source, name)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read on import.
    from huggingface_hub.constants import HF_HUB_CACHE

    repository, _, revision = source.partition("@")
    revision = revision or "main"
    # The client takes 0.17 s to import, and a commit's place in its cache is documented.
    snapshots = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots")
    if os.access(pinned := snapshots / revision / name, os.R_OK):
        return pinned
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub import try_to_load_from_cache as cached

    try:
        if isinstance(path := cached(repository, name, revision=revision), str):
            return Path(path)
        # A download retries for a long time, so first see whether the hub answers at all.
        get_hf_file_metadata(hf_hub_url(repository, name, revision=revision), timeout=_HUB_TIMEOUT)
        return Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The hub's errors share no base with those of its HTTP client.
        raise PiphenError(
            f"cannot download {name} ({getattr(error, 'strerror', 0) or type(error).__name__}); "
            "check the name and connect to the internet once, or give a folder with the model"
        ) from error


def open_session(graph: Path | bytes, *, fused: bool = True) -> Any:
    """An ONNX Runtime session on the calling thread alone. It frees the GIL while it runs.

    One whose operators are not `fused` opens in under half the time, and runs a fifth slower.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
