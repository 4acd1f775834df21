"""Readers for public RGB-D data sets, each in the layout that its authors publish."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.bench.pcd import read_pcd
from piphen_ros.perception.inputs.folder import CAMERA_FILE, read_camera
from piphen_ros.scene.errors import BadFile
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Array, Pose2
from piphen_ros.scene.room import Surface
from piphen_ros.scene.signals import Frame, Intrinsics

MOSD_CAMERA = Intrinsics(640, 480, 525.0, 525.0, 319.5, 239.5)
POSECNN_CAMERA = Intrinsics(640, 480, 1066.778, 1067.487, 312.9869, 241.3109)
_BIN = (0.43, 0.30)
"""Depth and width of a middle bin of the challenge's shelf [m]."""


@dataclass(frozen=True)
class Sample:
    """One frame of a data set.

    Attributes:
        name: Unique within the set.
        frame: The images.
        truth: Each pixel's object, or 0 for none, shape (H, W); None if the set has no labels.
        camera_in_world: The optical frame in a world with z up, shape (4, 4); None if unposed.
    """

    name: str
    frame: Frame
    truth: NDArray[np.int32] | None = None
    camera_in_world: Array | None = None


def read_mosd(folder: Path, split: Literal["learn", "test"]) -> Iterator[Sample]:
    """The Modified Object Segmentation Database, with the parts of each object rejoined.

    Args:
        folder: Either `segmentation/mOSD` of PointCloudLibrary/data, or a frame folder with
            `camera.json` and `NAME_rgb.png`, `NAME_depth.png` and `NAME_label.png`.
        split: Which frames to read.

    Raises:
        BadFile: If the folder holds no such frames, or one is damaged.
    """
    if any(folder.glob(f"{split}/*.pcd")):
        yield from map(_mosd_cloud, _find(folder, f"{split}/*.pcd"))
        return
    paths = _find(folder, f"{split}*_rgb.png")
    described = read_camera(folder / CAMERA_FILE)
    camera, unit = described.intrinsics, described.metres_per_depth_unit
    for path in paths:
        name = path.name.removesuffix("_rgb.png")
        frame = _frame(path, _image(folder / f"{name}_depth.png") * unit, camera)
        yield Sample(name, frame, _mosd_objects(_image(folder / f"{name}_label.png")))


def read_posecnn_demo(folder: Path) -> Iterator[Sample]:
    """The unlabelled frames in `data/demo_images` of yuxng/PoseCNN."""
    for path in _find(folder, "*-color.png"):
        name = path.name.removesuffix("-color.png")
        depth = _image(folder / f"{name}-depth.png") * 1e-4
        yield Sample(name, _frame(path, depth, POSECNN_CAMERA))


def read_apc_shelf(folder: Path) -> Iterator[Sample]:
    """The posed views in `data/sample/scene-0000` of andyzeng/apc-vision-toolbox."""
    paths = _find(folder, "frame-*.color.png")
    matrices = _titled_matrices(_find(folder, "cam.info.txt")[0])
    for path in paths:
        name = path.name.removesuffix(".color.png")
        try:
            (fx, _, cx), (_, fy, cy), _ = matrices["Color camera intrinsic matrix"].tolist()
            pose = matrices[f"Camera-to-world extrinsic matrix (camera pose) for {name}"]
        except KeyError as error:
            raise BadFile(f"{folder / 'cam.info.txt'} lacks {error}") from error
        stored = _image(folder / f"{name}.depth.png")
        depth = (stored >> 3 | stored << 13) * 1e-4  # The authors rotate the bits for display.
        frame = _frame(path, depth, Intrinsics(depth.shape[1], depth.shape[0], fx, fy, cx, cy))
        masks = sorted(folder.glob(f"**/{name}.segm.png"))
        yield Sample(name, frame, _image(masks[0]).astype(np.int32) if masks else None, pose)


def read_apc_bin(folder: Path) -> Surface:
    """The floor of that scene's bin, in its world. The bin's origin is the middle of its mouth."""
    pose = _titled_matrices(_find(folder, "cam.info.txt")[0])["Bin-to-world transformation matrix"]
    mouth = Pose2(pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0]))
    outline = Footprint(*mouth @ Pose2(_BIN[0] / 2), _BIN[0] / 2, _BIN[1] / 2)
    return Surface("bin", outline, float(pose[2, 3]))


def _mosd_cloud(path: Path) -> Sample:
    cloud = read_pcd(path)
    names = set(cloud.dtype.names or ())
    packed = next(iter(names & {"rgb", "rgba"}), None)
    if not (packed and {"z", "label"} <= names and cloud.shape == (480, 640)):
        raise BadFile(f"{path} is not a 640x480 cloud with colour and labels")
    blue_first = np.ascontiguousarray(cloud[packed]).view(np.uint8).reshape(*cloud.shape, 4)
    color = np.ascontiguousarray(blue_first[..., 2::-1])
    frame = Frame(0.0, color, np.nan_to_num(cloud["z"]).astype(np.float32), MOSD_CAMERA)
    name = re.sub(r"\d+$", lambda number: number[0].zfill(2), path.stem)
    return Sample(name, frame, _mosd_objects(cloud["label"]))


def _mosd_objects(labels: NDArray[np.integer]) -> NDArray[np.int32]:
    """Labels below 20 are the table; above, the last digit numbers an object's parts."""
    return np.where(labels >= 20, labels // 10, 0).astype(np.int32)


def _find(folder: Path, pattern: str) -> list[Path]:
    """Matching files, with `test2` before `test10`."""
    paths = sorted(folder.glob(pattern), key=lambda path: (len(path.name), path.name))
    if not paths:
        raise BadFile(f"no {pattern} in {folder}; docs/segmentation.md says where to get the data")
    return paths


def _image(path: Path) -> NDArray[np.integer]:
    image = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) if path.is_file() else None
    if image is None:
        raise BadFile(f"cannot read the image {path}")
    return np.asarray(image)


def _frame(color_path: Path, depth: NDArray[np.floating], camera: Intrinsics) -> Frame:
    blue_first = _image(color_path)
    if blue_first.ndim != 3 or not blue_first.shape[:2] == depth.shape == (
        camera.height,
        camera.width,
    ):
        raise BadFile(f"{color_path} and its depth must be {camera.width}x{camera.height} images")
    color = np.ascontiguousarray(blue_first[..., 2::-1], np.uint8)
    return Frame(0.0, color, depth.astype(np.float32), camera)


def _titled_matrices(path: Path) -> dict[str, Array]:
    """The blocks of numbers in a text file, by the `#` line above each."""
    blocks = (block.partition("\n") for block in path.read_text(encoding="utf-8").split("#"))
    try:
        return {
            title.strip(): np.loadtxt(rows.splitlines())
            for title, _, rows in blocks
            if rows.strip()
        }
    except ValueError as error:
        raise BadFile(f"{path} is damaged: {error}") from error
