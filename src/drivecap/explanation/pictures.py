"""The pictures of one moment that the models see."""

from dataclasses import dataclass, replace

from PIL import Image

from drivecap.captions.clips.windows import camera_view
from drivecap.errors import InputError
from drivecap.explanation.plans import NoPlanError
from drivecap.rendering.stand_ins import WithStandIns
from drivecap.rendering.trajectory import draw_plan, draw_speed_chart
from drivecap.scene import FRONT_CAMERA, Camera, Scene
from drivecap.scene.plan import Plan
from drivecap.scene.scene import FRONT

SIDE_PX = 768
STREAMS = ("camera", "earlier", "trajectory", "overlay")
_TALLEST = 0.66
_ABOVE_HORIZON = 0.3


@dataclass(frozen=True)
class FrontView:
    """The front camera's picture now and a moment ago, with its calibration."""

    now: Image.Image
    earlier: Image.Image
    calibration: Camera
    is_stand_in: bool = False  # the camera took no picture then

    def streams(self, plan: Plan | None, speed_chart: bool) -> dict[str, Image.Image]:
        """Return the picture for each of STREAMS.

        A tall picture loses its sky and hood, so that vehicles stay large enough to see.
        """
        camera = self.calibration.resized(max(self.now.size))
        width, height = self.now.size
        kept = min(height, round(_TALLEST * width))
        top = min(max(0, round(camera.cy_px - _ABOVE_HORIZON * kept)), height - kept)
        camera = replace(camera, width_px=width, height_px=kept, cy_px=camera.cy_px - top)
        now, earlier = (picture.crop((0, top, width, top + kept)) for picture in (self.now, self.earlier))
        drawn = [Image.new("RGB", now.size), now]
        if plan:
            drawn = [draw_plan(camera, plan, over) for over in drawn]
            for picture in drawn if speed_chart else ():
                draw_speed_chart(picture, plan)
        return dict(zip(STREAMS, (now, earlier, *drawn), strict=True))


def view_of(scene: Scene, time_s: float, history_s: float, calibration: Camera | None = None) -> FrontView:
    """Return a scene's view at `time_s`. Without any calibration, a typical camera stands in."""
    footage, known = camera_view(scene, FRONT)
    shown = WithStandIns(scene, footage, known)
    earlier, frame = shown.filmed.frames([max(0.0, time_s - history_s), time_s], SIDE_PX)
    frame = frame or shown.filmed.frame(time_s, SIDE_PX)
    now = frame[1] if frame else shown.stand_in(time_s, SIDE_PX)
    width, height = now.size
    focal_px = max(width, height) * FRONT_CAMERA.fx_px / FRONT_CAMERA.height_px
    typical = Camera(width, height, focal_px, focal_px, width / 2, height / 2, FRONT_CAMERA.ego_SE3_camera)
    view = checked_view(now, earlier[1] if earlier else now, calibration or known or typical)
    return replace(view, is_stand_in=frame is None)


def checked_view(now: Image.Image, earlier: Image.Image, camera: Camera) -> FrontView:
    """Return a FrontView, after checking that the calibration is for pictures of this shape."""
    if abs(now.width / now.height * camera.height_px / camera.width_px - 1) > 0.02:
        size = f"{camera.width_px} x {camera.height_px}"
        raise InputError(f"The calibration is for pictures of {size} pixels, and this one has another shape.")
    return FrontView(now, earlier, camera)


def check_in_front(plan: Plan, camera: Camera) -> None:
    """Refuse a plan that lies behind the camera.

    A car that stands or creeps forward has a plan all the same, though none of it may be in view.
    """
    ahead_m = camera.ego_SE3_camera.inverse().apply(plan.points_m)[:, 2]
    if ahead_m.max() <= 0 and (ahead_m[-1] < ahead_m[0] - 0.5 or ahead_m.max() < -6):
        raise NoPlanError(
            "The plan lies behind the camera, and reversing is not explained",
            "a planner's x must point forward",
        )
