"""Bytes to arrays: raw rows, PNG and JPEG. The size is checked before anything is decoded."""

import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import BadMessage

MAX_SIZE = 1280, 720
"""No image may have more pixels than one of this width and height."""

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MOST_SEGMENTS = 256


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or too large."""
    if not 0 < width * height <= MAX_SIZE[0] * MAX_SIZE[1]:
        limit = f"{MAX_SIZE[0]}x{MAX_SIZE[1]}"
        raise BadMessage(f"the image is {width}x{height} pixels; use a size of up to {limit}")


def view_rows(image: Any, kind: str, channels: int) -> NDArray[Any]:
    """A view of an Image message's data without the rows' padding, shape (H, W, channels)."""
    check_size(image.width, image.height)
    dtype = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    pixel = channels * dtype.itemsize
    if image.step < image.width * pixel or len(image.data) != image.height * image.step:
        raise BadMessage(
            f"data has {len(image.data)} bytes, which is not {image.width}x{image.height} "
            f"pixels of {image.encoding} with step {image.step}"
        )
    shape, strides = (image.height, image.width, channels), (image.step, pixel, dtype.itemsize)
    return np.ndarray(shape, dtype, image.data, strides=strides)


def unpack_color(data: memoryview) -> NDArray[np.uint8]:
    """A PNG or JPEG of any bit depth, with or without alpha, as RGB, shape (H, W, 3)."""
    bgr = _unpack(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)


def unpack_depth(data: memoryview) -> NDArray[np.uint16]:
    """A 16-bit greyscale PNG, shape (H, W)."""
    counts = _unpack(data, cv2.IMREAD_UNCHANGED)
    if counts.dtype != np.uint16 or counts.ndim != 2:
        found = f"{8 * counts.itemsize}-bit {'greyscale' if counts.ndim == 2 else 'colour'}"
        raise BadMessage(f"the depth image is {found}; use 16-bit greyscale PNG")
    return counts


def _unpack(data: memoryview, flags: int) -> NDArray[Any]:
    try:
        check_size(*_declared_size(data))
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except (struct.error, cv2.error):
        pixels = None
    if pixels is None:
        raise BadMessage("the image is damaged or cut short; write it again")
    return pixels


def _declared_size(data: memoryview) -> tuple[int, int]:
    """Width and height from the header. A small file can unpack to gigabytes."""
    if data[: len(_PNG)] == _PNG:
        width, height = struct.unpack_from(">II", data, 16)
        return width, height
    if data[: len(_JPEG)] == _JPEG:
        at = len(_JPEG)
        for _ in range(_JPEG_MOST_SEGMENTS):
            marker, length, height, width = struct.unpack_from(">xBHxHH", data, at)
            if marker in _JPEG_FRAME_MARKERS:
                return width, height
            at += 1 if marker == 0xFF else 2 + length  # 0xFF is padding.
    raise BadMessage("the image is neither PNG nor JPEG; use one of those")
