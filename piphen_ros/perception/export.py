"""The files that `piphen perceive` writes for one frame. docs/perception.md describes them."""

import colorsys
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from piphen_ros.perception.naming.features import shape_feature
from piphen_ros.perception.naming.namer import Description
from piphen_ros.perception.pipeline import Percept
from piphen_ros.scene.graph import SemanticGraph
from piphen_ros.scene.objects import UNKNOWN, SceneObject
from piphen_ros.scene.pose import quaternion

_INTERNAL = ("tilt", "velocity", "last_seen")


def export(
    stem: Path,
    percept: Percept,
    graph: SemanticGraph,
    mask: NDArray[np.int32],
    descriptions: Sequence[Description],
    milliseconds: float,
) -> None:
    """Write `<stem>_mask.png`, `<stem>_overlay.png` and `<stem>.json`."""
    objects = [
        {key: value for key, value in asdict(item).items() if key not in _INTERNAL}
        | {"id": int(item.id), "orientation": quaternion(*item.tilt, item.yaw)}
        for item in graph.objects
    ]
    for entry, description in zip(objects, descriptions, strict=False):
        entry["appearance"] = description.appearance.astype(float).round(4).tolist()
    for index, entry in enumerate(objects):
        entry["shape"] = shape_feature(percept.view(index).points).astype(float).round(4).tolist()
    document = {
        "version": 1,
        "stamp": graph.stamp,
        "milliseconds": milliseconds,
        "camera_pose": percept.camera.tolist(),
        "objects": objects,
        "relations": [relation._asdict() for relation in graph.relations],
    }
    Path(f"{stem}.json").write_text(json.dumps(document) + "\n", encoding="utf-8")
    _write_png(f"{stem}_mask.png", mask.astype(np.uint8 if len(objects) < 256 else np.uint16))
    picture = overlay(percept.segmentation.grid.frame.color, mask, graph.objects)
    _write_png(f"{stem}_overlay.png", picture[..., ::-1])


def overlay(
    color: NDArray[np.uint8], mask: NDArray[np.int32], objects: Sequence[SceneObject]
) -> NDArray[np.uint8]:
    """The RGB image with each object tinted, outlined and captioned."""
    picture, captions = color.copy(), []
    for number, item in enumerate(objects, 1):
        own = (mask == number).view(np.uint8)
        tint = [round(255 * c) for c in colorsys.hsv_to_rgb(number * 0.381966 % 1, 0.85, 1)]
        picture[own > 0] = 0.6 * picture[own > 0] + 0.4 * np.array(tint)
        outlines, _ = cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, tint, 1)
        x, y, width, height = cv2.boundingRect(own)
        name = item.id if item.label == UNKNOWN else f"{item.id} {item.label}"
        captions.append((name, x + width // 2, y + height // 2))
    for name, x, y in captions:
        (width, height), _ = cv2.getTextSize(name, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
        left = x - width // 2
        cv2.rectangle(picture, (left - 2, y - height - 2), (left + width + 2, y + 4), (0, 0, 0), -1)
        cv2.putText(picture, name, (left, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1)
    return picture


def _write_png(path: str, image: NDArray[np.integer]) -> None:
    Path(path).write_bytes(cv2.imencode(".png", image)[1].tobytes())
