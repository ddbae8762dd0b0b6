"""Painting 3D polygons as a camera sees them."""

import numpy as np
from PIL import Image, ImageDraw

from drivecap.scene import SE3, Camera
from drivecap.scene.camera import NEAR_PLANE_M

Color = tuple[int, int, int]


class Canvas:
    """A camera's picture to paint polygons on. Later ones cover earlier ones, so paint from far to near."""

    def __init__(self, image: Image.Image, camera: Camera, city_SE3_camera: SE3) -> None:
        self.camera = camera
        self.position_m = city_SE3_camera.translation_m
        self._rotation = city_SE3_camera.rotation
        self._draw = ImageDraw.Draw(image)

    def to_camera(self, points_city_m: np.ndarray) -> np.ndarray:
        """Return city-frame points in the camera's frame."""
        return (points_city_m - self.position_m) @ self._rotation

    def fill(self, polygons_city_m: np.ndarray, colors: np.ndarray | Color) -> None:
        """Paint (N, V, 3) polygons, or (N, V, 2) ones on the ground, in one color or one each."""
        if polygons_city_m.shape[-1] == 2:
            polygons_city_m = np.concatenate([polygons_city_m, np.zeros_like(polygons_city_m[..., :1])], -1)
        points_m = self.to_camera(polygons_city_m)
        in_front = points_m[..., 2] > NEAR_PLANE_M
        whole = np.asarray(in_front.all(axis=1))
        pixels = self.camera.project(points_m)
        size_px = (self.camera.width_px, self.camera.height_px)
        outside = ((pixels.max(axis=1) < 0) | (pixels.min(axis=1) > size_px)).any(axis=-1)
        fills = np.broadcast_to(np.clip(colors, 0, 255).astype(int), (len(points_m), 3)).tolist()
        for row in np.flatnonzero(in_front.any(axis=1) & ~(whole & outside)):
            outline = pixels[row] if whole[row] else self.camera.project(clip_at_near_plane(points_m[row]))
            self._draw.polygon(outline.ravel().tolist(), fill=tuple(fills[row]))


def clip_at_near_plane(polygon_m: np.ndarray) -> np.ndarray:
    """Return the part of a (V, 3) camera-frame polygon that lies in front of the near plane."""
    following_m = np.roll(polygon_m, -1, axis=0)
    depth_m = polygon_m[:, 2] - NEAR_PLANE_M
    next_depth_m = following_m[:, 2] - NEAR_PLANE_M
    crosses = (depth_m > 0) != (next_depth_m > 0)
    share = depth_m / np.where(crosses, depth_m - next_depth_m, 1)
    crossings_m = polygon_m + share[:, None] * (following_m - polygon_m)
    return np.stack([polygon_m, crossings_m], axis=1)[np.stack([depth_m > 0, crosses], axis=1)]
