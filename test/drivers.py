"""Camera messages as drivers and image_transport write them, with no ROS: plain fields."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np

from piphen_ros.scene.signals import Intrinsics

CAMERA = Intrinsics(32, 24, 30.0, 31.0, 15.5, 11.5)


def scene(seed=0, camera=CAMERA):
    """RGB noise, and depth in millimetres with one hole."""
    rng, shape = np.random.default_rng(seed), (camera.height, camera.width)
    millimetres = rng.integers(400, 3000, shape, np.uint16)
    millimetres[0, 0] = 0
    return rng.integers(0, 256, (*shape, 3), np.uint8), millimetres


def message(stamp, frame="eye", **fields):
    sec, nanosec = divmod(round(stamp * 1e9), 10**9)
    header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame)
    return SimpleNamespace(header=header, **fields)


def image(pixels, encoding, stamp=0.0, *, padding=0, big=False, frame="eye"):
    height, width = pixels.shape[:2]
    ordered = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big else "<"))
    rows = np.pad(ordered.reshape(height, -1).view("u1"), [(0, 0), (0, padding)], constant_values=9)
    layout = {"height": height, "width": width, "step": rows.shape[1], "is_bigendian": int(big)}
    return message(stamp, frame, encoding=encoding, data=rows.ravel(), **layout)


def compressed(pixels, form, stamp=0.0, prefix=b""):
    data = cv2.imencode(".jpg" if "jpeg" in form else ".png", pixels)[1]
    return message(stamp, format=form, data=np.frombuffer(prefix + data.tobytes(), "u1"))


def compressed_color(rgb, stamp=0.0, codec="png"):
    return compressed(rgb[..., ::-1], f"rgb8; {codec} compressed bgr8", stamp)


def compressed_depth(depth, stamp=0.0):
    """Millimetres stay as they are. Metres become inverse depth, at the plugin's defaults."""
    if depth.dtype == np.uint16:
        return compressed(depth, "16UC1; compressedDepth png", stamp, bytes(12))
    scale = 100 * 101
    offset = 1 - scale / 10
    inverse = np.where(depth < 10, scale / depth + offset, 0).astype(np.uint16)
    header = struct.pack("<iff", 0, scale, offset)
    return compressed(inverse, "32FC1; compressedDepth png", stamp, header)


def info(camera=CAMERA, stamp=0.0, frame="eye"):
    k = camera.matrix().ravel()
    return message(stamp, frame, width=camera.width, height=camera.height, k=k)
