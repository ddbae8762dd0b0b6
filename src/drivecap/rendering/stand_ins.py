"""Pictures for the times at which a camera took none. Each says so in words."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from drivecap.rendering.driver_view import DriverView
from drivecap.scene import Camera, Footage, Scene
from drivecap.scene.camera import TimedPictures, filmed_stretches
from drivecap.scene.gaps import FilmedOnly

_BLANK = (32, 38, 46)
_USUAL_ASPECT = 9 / 16


class WithStandIns:
    """Footage whose gaps are filled with the log's drawn view, or else with a blank picture.

    Only a log's own tracks are drawn, since an empty road would say that nobody was there.
    """

    def __init__(self, scene: Scene, footage: Footage, camera: Camera | None) -> None:
        self.filmed = FilmedOnly(footage, scene.duration_s)
        is_drawable = scene.has_camera_rig and scene.tracks is not None and not scene.perception
        self._drawn = DriverView(scene, camera) if camera and is_drawable else None
        self._sizes_px: dict[int, tuple[int, int]] = {}

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield a picture for each of the rising `times_s`, or None between those of a slow camera."""
        for time_s, frame in zip(times_s, self.filmed.frames(times_s, longest_side_px), strict=True):
            is_missing = frame is None and self.filmed.is_gap(time_s)
            yield (time_s, self.stand_in(time_s, longest_side_px)) if is_missing else frame

    def stand_in(self, time_s: float, longest_side_px: int) -> Image.Image:
        """Return the picture for a time without one, as large as the camera's own."""
        width, height = size_px = self._size_px(longest_side_px)
        if self._drawn:
            picture = self._drawn.draw(time_s, max(size_px)).resize(size_px)
        else:
            picture = Image.new("RGB", size_px, _BLANK)
        # The words stay in the middle, which is all that a cropped thumbnail shows.
        letter_px = max(min(height // 9, width // 16), 6)
        ImageDraw.Draw(picture).multiline_text(
            (width / 2, height * (0.3 if self._drawn else 0.5)),
            "No footage\n" + ("Drawn from the tracks" if self._drawn else "at this time"),
            "white",
            ImageFont.load_default(letter_px),
            anchor="mm",
            align="center",
            stroke_width=max(letter_px // 12, 1),
            stroke_fill=_BLANK,
        )
        return picture

    def _size_px(self, longest_side_px: int) -> tuple[int, int]:
        if longest_side_px not in self._sizes_px:
            starts_s = [start_s for start_s, _ in filmed_stretches(self.filmed, 0, self.filmed.duration_s)]
            times_s = [time_s for start_s in starts_s for time_s in (start_s, start_s + 0.5)]
            frame = next(filter(None, self.filmed.frames(times_s, longest_side_px)), None)
            usual_px = longest_side_px, round(_USUAL_ASPECT * longest_side_px)
            self._sizes_px[longest_side_px] = frame[1].size if frame else usual_px
        return self._sizes_px[longest_side_px]
