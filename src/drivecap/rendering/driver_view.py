"""A driver's view drawn from a scene's boxes and map. The world is taken to be flat."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image, ImageFilter

from drivecap.rendering import shapes
from drivecap.rendering.canvas import Canvas, Color
from drivecap.rendering.markings import marking_strips
from drivecap.scene import SE3, Camera, LaneGraph, Poses, Scene
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.lanes import LARGE_MAP_LANES

_RANGE_M = 220.0
_MAP_CELL_M = 50.0
_SUPERSAMPLING = 2
_SUN = np.array([-0.35, 0.45, 0.82])
_MATERIALS = {
    shapes.PAINT: (0, 0, 0),
    shapes.GLASS: (38, 50, 62),
    shapes.RUBBER: (26, 26, 28),
    shapes.TAIL_LAMP: (200, 24, 20),
    shapes.HEAD_LAMP: (255, 250, 220),
    shapes.PLATE: (215, 215, 205),
    shapes.BARK: (86, 62, 42),
    shapes.SKIN: (205, 160, 130),
}
_MATERIAL_COLORS = np.array([_MATERIALS[material] for material in sorted(_MATERIALS)], dtype=float)


@dataclass(frozen=True)
class Solid:
    """A road user or a piece of scenery that stands on the ground."""

    shape: str
    color: Color
    position_m: tuple[float, float]
    heading_rad: float
    size_m: tuple[float, float, float]


@dataclass(frozen=True)
class RenderStyle:
    """The colors and scenery that a log does not record. The default shows no paint or weather."""

    zenith: Color = (150, 170, 195)
    horizon: Color = (215, 222, 230)
    ground: Color = (135, 140, 130)
    road: Color = (84, 86, 92)
    brightness: float = 1.0
    bodies: Mapping[str, tuple[str, Color]] = field(default_factory=dict)  # track id: shape and paint
    scenery: Sequence[Solid] = ()
    patches_m: np.ndarray | None = None  # (N, 4, 2) darker stains on the ground
    blur_px: float = 0.0
    grain: float = 0.0  # the standard deviation of the sensor's noise, in levels


def as_drawn(scene: Scene) -> Scene:
    """Return a window of a scene on the flat world that a `DriverView` shows, so that boxes fit it."""
    if scene.poses is None or scene.tracks is None:
        return scene
    tracks, poses = scene.tracks, scene.poses.at(scene.tracks.time_s)
    center_m = tracks.center_m * (1, 1, 0) + tracks.size_m[:, None] * (0, 0, 0.5)
    is_in_range = np.linalg.norm(center_m[..., :2] - poses.translation_m[:, :2], axis=2) < _RANGE_M
    return replace(
        scene,
        poses=Poses.level(tracks.time_s, poses.translation_m[:, :2], poses.yaw_rad, 0),
        tracks=replace(tracks, center_m=center_m, valid=tracks.valid & is_in_range),
    )


class DriverView:
    """The footage that `camera` would have taken of a scene that has poses."""

    def __init__(self, scene: Scene, camera: Camera, look: RenderStyle | None = None) -> None:
        if scene.poses is None:
            raise ValueError("A driver's view needs the ego's poses.")
        self._scene = scene
        self._poses = scene.poses
        self._camera = camera
        self._look = look or RenderStyle()
        self._road: tuple[tuple[float, ...], LaneGraph, tuple[np.ndarray, np.ndarray]] | None = None

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> Iterator[tuple[float, Image.Image]]:
        """Yield each time with the picture drawn for it."""
        return ((time_s, self.draw(time_s, longest_side_px)) for time_s in times_s)

    def draw(self, time_s: float, longest_side_px: int) -> Image.Image:
        """Draw the view at one time."""
        camera = self._camera.resized(longest_side_px * _SUPERSAMPLING)
        pose = self._poses.at(time_s)
        level = SE3.from_quaternion(yaw_quaternion(pose.yaw_rad), pose.translation_m * (1, 1, 0))
        image = self._backdrop(camera)
        canvas = Canvas(image, camera, level.compose(camera.ego_SE3_camera))
        self._draw_road(canvas)
        solids = [*self._look.scenery, *self._road_users(time_s)]
        centers_m = canvas.to_camera(np.array([(*solid.position_m, 0) for solid in solids]).reshape(-1, 3))
        distances_m = np.linalg.norm(centers_m, axis=1)
        for row in np.argsort(-distances_m, kind="stable"):
            if distances_m[row] < _RANGE_M and centers_m[row, 2] > -solids[row].size_m[0]:
                self._draw_solid(canvas, solids[row], distances_m[row])
        return self._as_filmed(image.reduce(_SUPERSAMPLING), time_s)

    def _as_filmed(self, image: Image.Image, time_s: float) -> Image.Image:
        if not (self._look.blur_px or self._look.grain):
            return image
        pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(self._look.blur_px)))
        noise = np.random.default_rng(round(abs(time_s) * 1000)).normal(
            0, self._look.grain, (*pixels.shape[:2], 1)
        )
        return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))

    def _lit(self, color: Color | np.ndarray) -> np.ndarray:
        return np.array(color) * self._look.brightness

    def _backdrop(self, camera: Camera) -> Image.Image:
        rays = np.zeros((camera.height_px, 3))
        rays[:, 1] = (np.arange(camera.height_px) - camera.cy_px) / camera.fy_px
        rays[:, 2] = 1
        rise = camera.ego_SE3_camera.rotate(rays)[:, 2:]
        horizon = np.array(self._look.horizon)
        sky = horizon + np.sqrt(np.clip(2 * rise, 0, 1)) * (self._look.zenith - horizon)
        column = np.where(rise > 0, sky, self._lit(self._look.ground)).astype(np.uint8)
        size_px = (camera.width_px, camera.height_px)
        return Image.fromarray(column[:, None]).resize(size_px, Image.Resampling.NEAREST)

    def _road_around(
        self, lanes: LaneGraph, position_m: np.ndarray
    ) -> tuple[LaneGraph, tuple[np.ndarray, np.ndarray]]:
        """Return the map and its markings. Of a city's map, only the part around the camera is kept."""
        is_large = len(lanes) > LARGE_MAP_LANES
        cell_m = tuple(np.round(position_m[:2] / _MAP_CELL_M) * _MAP_CELL_M) if is_large else ()
        road = self._road
        if road is None or road[0] != cell_m:
            if is_large:
                lanes = lanes.near(np.array([cell_m]), _RANGE_M + _MAP_CELL_M / 2)
            road = self._road = (cell_m, lanes, marking_strips(lanes))
        return road[1:]

    def _draw_road(self, canvas: Canvas) -> None:
        if self._scene.lanes is None:
            return
        lanes, (strips_m, yellow) = self._road_around(self._scene.lanes, canvas.position_m)
        road = self._lit(self._look.road)
        for outline_m in (*lanes.drivable_areas, *map(lanes.outline, range(len(lanes)))):
            if len(outline_m) > 2:
                canvas.fill(outline_m[None], road)
        for outline_m in lanes.crossings:
            if len(outline_m) > 2:
                canvas.fill(outline_m[None], road * 1.6)
        if self._look.patches_m is not None and len(self._look.patches_m):
            canvas.fill(self._look.patches_m, road * 0.8)
        canvas.fill(strips_m, self._lit(np.where(yellow[:, None], (235, 195, 50), (238, 238, 238))))

    def _road_users(self, time_s: float) -> Iterator[Solid]:
        if self._scene.tracks is None:
            return
        tracks = self._scene.tracks.window(time_s, time_s)
        for row in range(len(tracks)):
            neutral = (shapes.shape_name(tracks.categories[row]), (185, 188, 195))
            shape, color = self._look.bodies.get(tracks.ids[row], neutral)
            x_m, y_m, _ = tracks.center_m[row, 0]
            yield Solid(shape, color, (x_m, y_m), tracks.heading_rad[row, 0], tuple(tracks.size_m[row]))

    def _draw_solid(self, canvas: Canvas, solid: Solid, distance_m: float) -> None:
        shape = shapes.shape(solid.shape)
        cos, sin = np.cos(solid.heading_rad), np.sin(solid.heading_rad)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        center_m = np.array([*solid.position_m, solid.size_m[2] / 2])
        if solid.shape not in ("tree", "building"):
            footprint = np.array([[(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]]) * 0.54
            shadow_m = (footprint * solid.size_m) @ turn + center_m
            canvas.fill(shadow_m[..., :2], self._lit(self._look.road) * 0.5)

        faces_m = (shape.corners * solid.size_m) @ turn + center_m
        normals = np.cross(faces_m[:, 1] - faces_m[:, 0], faces_m[:, 3] - faces_m[:, 0])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
        materials = shape.materials[:, None]
        colors = np.where(materials == shapes.PAINT, solid.color, _MATERIAL_COLORS[shape.materials])
        shaded = self._lit(colors) * (0.88 + 0.22 * normals @ _SUN)[:, None]
        colors = np.where(np.isin(materials, (shapes.TAIL_LAMP, shapes.HEAD_LAMP)), colors, shaded)
        colors += 0.6 * (distance_m / _RANGE_M) ** 2 * (self._look.horizon - colors)
        facing = (normals * (canvas.position_m - faces_m[:, 0])).sum(axis=1) > 0
        canvas.fill(faces_m[facing], colors[facing])
