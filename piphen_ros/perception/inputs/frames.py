"""Frames from disk, whichever way they were saved."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from piphen_ros.perception.inputs.folder import CAMERA_FILE, read_folder
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.signals import Frame

_LOG = logging.getLogger(__name__)
_STORAGE_SUFFIXES = ".mcap", ".db3"
_BAG_INDEX = "metadata.yaml"


def read_frames(
    path: Path,
    *,
    color: str | None = None,
    depth: str | None = None,
    info: str | None = None,
    warn: Callable[[str], object] = _LOG.warning,
) -> Iterator[tuple[str, Frame]]:
    """Each frame with its name, read only when it is asked for.

    Args:
        path: A frame folder, a rosbag2 folder, or a bare .mcap or .db3 file.
        color: A bag's colour topic, if it cannot be found or another is wanted.
        depth: Likewise, its depth aligned to colour.
        info: Likewise, its camera_info.
        warn: Told, after a bag's last frame, of skipped frames and of streams that stopped.

    Raises:
        BadFile: While iterating, if the input is unreadable or holds no usable frame.
    """
    try:
        if bag := find_bag(path):
            from piphen_ros.perception.inputs.bag import read_bag  # Slow to import.

            yield from read_bag(bag, color or "", depth or "", info or "", warn)
        elif color or depth or info:
            raise BadFile(f"{path}: a frame folder has no topics; name them only for a rosbag2")
        else:
            yield from read_folder(path)
    except OSError as error:
        raise BadFile(f"{path}: {error.strerror}; check the path") from error


def find_bag(path: Path) -> Path | None:
    """What to open if `path` is a rosbag2, whose frames are a sequence; None for another folder."""
    if not path.is_dir():
        if not path.exists():
            raise BadFile(f"{path}: no such file or folder; check the path")
        if path.suffix not in _STORAGE_SUFFIXES:
            raise BadFile(f"{path}: give a frame folder, a rosbag2 folder, or a .mcap or .db3 file")
        return path
    if (path / CAMERA_FILE).exists():
        return None
    if (path / _BAG_INDEX).exists():
        return path
    # A recorder that was killed leaves no index.
    parts = [part for suffix in _STORAGE_SUFFIXES for part in path.glob(f"[!.]*{suffix}")]
    if len(parts) > 1:
        raise BadFile(f"{path}: no {_BAG_INDEX}; run `ros2 bag reindex`, or give one of its files")
    return parts[0] if parts else None
