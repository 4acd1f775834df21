"""Pictures, video and a window for the people watching."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from piphen_ros.backends.mujoco.simulator import Simulator
from piphen_ros.control.swings import TOLERANCE
from piphen_ros.planning.task import Task
from piphen_ros.scene.errors import PiphenError
from piphen_ros.scene.footprint import Footprint
from piphen_ros.scene.pose import Array
from piphen_ros.scene.room import Room

VIDEO_SIZE = (800, 448)
VIDEO_PERIOD = 0.25
"""Simulated time between video frames [s]. At 20 frames a second, that plays five times fast."""


class Spectator:
    """Looks at the first surface from above a corner."""

    def __init__(self, simulator: Simulator, room: Room, video: Path | None, *, view: bool) -> None:
        self._simulator, self._table = simulator, room.surfaces[0]
        self._room, self._next_frame = room, 0.0
        self._rings: list[Array] = []
        self._video = _open_video(video) if video else None
        self._window = self._open_window() if view else None

    def mark(self, task: Task) -> None:
        """Ring the targets of a task's pushes in pictures and video. Robots do not see them."""
        points = (goal.at for goal in task.goals if goal.skill == "push" and goal.at)
        self._rings = [
            np.insert(
                Footprint(*at, radius=TOLERANCE).outline(0.005),
                2,
                self._room.nearest_surface(*at).height,
                1,
            )
            for at in points
        ]

    def watch(self) -> None:
        """Record and show the present state, if a frame is due."""
        now = self._simulator.time
        if self._video and now >= self._next_frame:
            self._next_frame += VIDEO_PERIOD
            image = self._render(self._camera(4.6, -42), *VIDEO_SIZE)
            font, ink = cv2.FONT_HERSHEY_SIMPLEX, (30, 30, 30)
            corner = (16, VIDEO_SIZE[1] - 16)
            self._video.send(cv2.putText(image, f"{now:.0f} s", corner, font, 0.8, ink, 2))
        if self._window and self._window.is_running() and round(now * 50) % 5 == 0:
            self._window.sync()

    def picture(self, path: Path) -> None:
        """Save a PNG of the table as it stands."""
        image = self._render(self._camera(2.5, -62), 1280, 720)
        path.write_bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes())

    def close(self) -> None:
        """Finish the video and shut the window."""
        for output in filter(None, (self._video, self._window)):
            output.close()

    def _camera(self, distance: float, elevation: float) -> mujoco.MjvCamera:
        outline, camera = self._table.footprint, mujoco.MjvCamera()
        camera.lookat[:] = outline.x, outline.y, self._table.height
        camera.distance, camera.elevation = distance * outline.extent, elevation
        camera.azimuth = np.degrees(outline.yaw) + 80
        return camera

    def _render(self, camera: mujoco.MjvCamera, width: int, height: int) -> NDArray[np.uint8]:
        image = np.ascontiguousarray(self._simulator.renderer.render(camera, width, height)[0])
        turn = Rotation.from_euler("ZY", (camera.azimuth, -camera.elevation), degrees=True)
        focal = height / 2 / np.tan(np.radians(self._simulator.data.model.vis.global_.fovy) / 2)
        for ring in self._rings:
            ahead, left, up = turn.inv().apply(ring - camera.lookat).T
            offsets = focal * np.column_stack([left, up]) / (ahead + camera.distance)[:, None]
            pixels = np.rint(np.divide((width, height), 2) - offsets).astype(np.int32)
            cv2.polylines(image, [pixels], True, (255, 255, 255), 2, cv2.LINE_AA)
        return image

    def _open_window(self) -> Any:
        import glfw
        from mujoco import viewer

        if not glfw.init():
            raise PiphenError("--view found no display; set DISPLAY, or use --video instead")
        data, camera = self._simulator.data, self._camera(4.6, -42)
        window = viewer.launch_passive(data.model, data, show_left_ui=False, show_right_ui=False)
        for name in ("lookat", "distance", "elevation", "azimuth"):
            setattr(window.cam, name, getattr(camera, name))
        return window


def _open_video(path: Path) -> Generator[None, Any, None]:
    import imageio_ffmpeg

    if path.suffix.lower() not in {".mp4", ".mkv", ".mov"}:
        raise PiphenError(f"{path}: a video's name must end in .mp4, .mkv or .mov")
    writer: Generator[None, Any, None] = imageio_ffmpeg.write_frames(
        str(path.absolute()), VIDEO_SIZE, fps=20, output_params=["-preset", "veryfast"]
    )
    next(writer)
    return writer
