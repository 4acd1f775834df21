"""Off-screen rendering of colour and depth in one pass."""

import os
from importlib import import_module

import mujoco
import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import PiphenError


class NoRenderer(PiphenError):
    """OpenGL is not available."""


class Renderer:
    """One OpenGL context that serves every camera of a model."""

    def __init__(self, data: mujoco.MjData) -> None:
        self._data, model = data, data.model
        try:
            # MuJoCo's own default needs a display, and is fixed by whoever imports it first.
            library = "osmesa" if os.environ.get("MUJOCO_GL") == "osmesa" else "egl"
            context = import_module(f"mujoco.{library}").GLContext
            self._gl = context(model.vis.global_.offwidth, model.vis.global_.offheight)
            self._gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except Exception as error:
            remedy = "sudo apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri libopengl0"
            raise NoRenderer(f"MuJoCo cannot render ({error}); run: {remedy}") from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._scene, self._options = mujoco.MjvScene(model, 2000), mujoco.MjvOption()
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._near, self._far = model.vis.map.znear, model.vis.map.zfar

    def render(
        self, camera: mujoco.MjvCamera, width: int, height: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """RGB, shape (H, W, 3), and depth along the optical axis [m], shape (H, W)."""
        self._gl.make_current()
        everything = mujoco.mjtCatBit.mjCAT_ALL
        data, viewport = self._data, mujoco.MjrRect(0, 0, width, height)
        mujoco.mjv_updateScene(
            data.model, data, self._options, None, camera, everything, self._scene
        )
        mujoco.mjr_render(viewport, self._scene, self._context)
        color, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_readPixels(color, depth, viewport, self._context)
        # The buffer runs bottom up, and is linear in 1 / depth from 0 at far to 1 at near.
        depth *= 1 / self._near - 1 / self._far
        depth += 1 / self._far
        return color[::-1], np.reciprocal(depth[::-1])

    def close(self) -> None:
        """Free the context now: at interpreter exit, EGL may already be gone."""
        self._gl.make_current()
        self._context.free()
        self._gl.free()
