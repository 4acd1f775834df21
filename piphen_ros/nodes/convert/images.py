"""Colour images, depth images and camera models."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, Image

from piphen_ros.nodes.convert import basics
from piphen_ros.scene.errors import BadMessage
from piphen_ros.scene.signals import Frame, Intrinsics

_CHANNEL_ORDER = {"rgb8": slice(None), "bgr8": slice(None, None, -1)}
_DEPTH_FORMATS = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0)}
"""For each encoding, the type of a pixel and its unit [m]."""


def encode_frame(frame: Frame, frame_id: str) -> tuple[Image, Image, CameraInfo]:
    """Colour as rgb8, depth as 16UC1 millimetres, and their camera: what a RealSense sends."""
    millimetres = np.rint(frame.depth * 1000)
    depth = np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype("<u2")
    messages = _image(frame.color, "rgb8"), _image(depth, "16UC1"), _camera_info(frame.camera)
    for message in messages:
        basics.set_header(message.header, frame.stamp, frame_id)
    return messages


def assemble(
    stamp: float, color: NDArray[np.uint8], depth: NDArray[np.float32], camera: Intrinsics
) -> Frame:
    """A frame from its decoded parts, which must agree on size."""
    sizes = color.shape[1::-1], depth.shape[::-1], (camera.width, camera.height)
    if len(set(sizes)) > 1:
        raise BadMessage(
            f"colour is {sizes[0]}, depth {sizes[1]} and camera_info {sizes[2]} pixels; "
            "align depth to colour"
        )
    return Frame(stamp, color, depth, camera)


def decode_color(image: Image) -> NDArray[np.uint8]:
    """RGB, shape (H, W, 3)."""
    if image.encoding not in _CHANNEL_ORDER:
        raise BadMessage(f"unknown encoding {image.encoding!r:.40}; send rgb8 or bgr8")
    return np.ascontiguousarray(_pixels(image, "u1", 3)[..., _CHANNEL_ORDER[image.encoding]])


def decode_depth(image: Image) -> NDArray[np.float32]:
    """Depth [m], shape (H, W); 0 wherever it is unknown, however the sender marks that."""
    if image.encoding not in _DEPTH_FORMATS:
        raise BadMessage(f"unknown encoding {image.encoding!r:.40}; send 16UC1 or 32FC1")
    kind, unit = _DEPTH_FORMATS[image.encoding]
    depth = _pixels(image, kind, 1)[..., 0].astype(np.float32)
    depth[~((depth > 0) & (depth < basics.LARGEST))] = 0
    depth *= unit
    return depth


def decode_camera(info: CameraInfo) -> Intrinsics:
    """The pinhole model. Distortion is ignored, so the images must be rectified."""
    fx, _, cx, _, fy, cy, *_ = basics.finite("k", info.k.tolist())
    if min(fx, fy) <= 0:
        raise BadMessage("k has no focal length; calibrate the camera")
    return Intrinsics(info.width, info.height, fx, fy, cx, cy)


def _pixels(image: Image, kind: str, channels: int) -> NDArray[Any]:
    """A view of the data without the rows' padding, shape (H, W, channels)."""
    dtype = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    pixel = channels * dtype.itemsize
    if not 0 < image.width * pixel <= image.step or not 0 < len(image.data) == (
        image.height * image.step
    ):
        raise BadMessage(
            f"data has {len(image.data)} bytes, which is not {image.width} x {image.height} "
            f"pixels of {image.encoding} with step {image.step}"
        )
    shape, strides = (image.height, image.width, channels), (image.step, pixel, dtype.itemsize)
    return np.ndarray(shape, dtype, image.data, strides=strides)


def _image(pixels: NDArray[Any], encoding: str) -> Image:
    height, width = pixels.shape[:2]
    image = Image(height=height, width=width, encoding=encoding, step=pixels[0].nbytes)
    image.data = array("B", pixels.tobytes())
    return image


def _camera_info(camera: Intrinsics) -> CameraInfo:
    return CameraInfo(
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=camera.matrix().ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix() @ np.eye(3, 4)).ravel(),
    )
