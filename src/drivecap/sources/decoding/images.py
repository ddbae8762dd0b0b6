"""Reading pictures: a user's photos, and a camera's JPEG files that are named by their times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageFile, ImageOps

from drivecap.errors import InputError, describe
from drivecap.scene.camera import TimedPictures
from drivecap.sources.decoding.levels import bit_depth, highest_bits, stored_levels
from drivecap.sources.limits import check_picture_size

MAX_OFFSET_S = 0.26
PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".webp", ".tif", ".tiff"})


@dataclass(frozen=True)
class ImageSequence:
    """Footage from a folder of JPEG files, each named by its time in nanoseconds."""

    folder: Path
    zero_ns: int

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of `times_s`, or None if none is near."""
        return self._listed().frames(times_s, longest_side_px)

    @cached_property
    def picture_times_s(self) -> np.ndarray:
        """The times of its pictures."""
        return self._listed().taken_s

    def _listed(self) -> "TimedImages":
        paths = sorted(path for path in self.folder.glob("*.jpg") if path.stem.isdecimal())
        return TimedImages(paths, np.array([(int(path.stem) - self.zero_ns) / 1e9 for path in paths]))


@dataclass(frozen=True, eq=False)
class TimedImages:
    """Footage from picture files whose times are listed apart from them."""

    paths: Sequence[Path]
    taken_s: np.ndarray  # (N,) on the scene's clock
    reach_s: float = MAX_OFFSET_S  # a picture stands for the times this near to it
    gaps_s: tuple[tuple[float, float], ...] = ()  # long stretches without a picture

    @classmethod
    def of(cls, times_us: Mapping[Path, int], zero_us: int) -> "TimedImages":
        """Return the footage of one camera of `listed_pictures`, on a clock that starts at `zero_us`."""
        return cls(list(times_us), (np.array(list(times_us.values())) - zero_us) / 1e6)

    @property
    def picture_times_s(self) -> np.ndarray:
        """The times of its pictures."""
        return self.taken_s[np.isfinite(self.taken_s)]

    def frames(self, times_s: Sequence[float], longest_side_px: int) -> TimedPictures:
        """Yield the nearest picture and its time for each of `times_s`, or None if none is near."""
        for time_s in times_s:
            nearest = nearest_picture(self.taken_s, time_s, self.reach_s)
            if nearest is None:
                yield None
            else:
                yield float(self.taken_s[nearest]), read_image(self.paths[nearest], longest_side_px)


def nearest_picture(taken_s: np.ndarray, time_s: float, reach_s: float = MAX_OFFSET_S) -> int | None:
    """Return the index of the picture that was taken nearest to a time, or None if none is near."""
    offset_s = np.abs(taken_s - time_s)
    return int(offset_s.argmin()) if offset_s.min(initial=np.inf) <= reach_s else None


def listed_pictures(root: Path, rows: Iterable[tuple[str, str, int]]) -> dict[str, dict[Path, int]]:
    """Return each camera's pictures that exist under `root`, from rows of camera, file name and time."""
    pictures: dict[str, dict[Path, int]] = {}
    for camera, name, time_us in rows:
        relative = Path(str(name))
        if not relative.is_absolute() and ".." not in relative.parts and (root / relative).is_file():
            pictures.setdefault(camera, {})[root / relative] = time_us
    return pictures


def pictures_under(folder: Path) -> list[Path]:
    """Return the picture files at any depth under `folder`, sorted and without hidden ones."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file())
    return sorted(p for p in found if not any(part.startswith(".") for part in p.relative_to(folder).parts))


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    """Scale a gray picture of more than eight bits to eight, which Pillow would clip to white."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    levels = np.nan_to_num(np.asarray(picture, np.float32))
    return Image.fromarray((255 * (levels - levels.min()) / max(np.ptp(levels), 1e-9)).astype(np.uint8))


def _with_low_bits(picture: ImageFile.ImageFile) -> Image.Image:
    """Brighten an unloaded color picture that uses only the lowest of its 16 bits, which Pillow drops."""
    if picture.mode.startswith("RGB") and ";16" in str(picture.tile) and picture.fp:
        picture.fp.seek(0)
        levels = stored_levels(picture.fp.read())
        if levels is not None and levels.itemsize == 2 and (bits := bit_depth(levels)) < 16:
            return Image.fromarray(highest_bits(levels, bits))
    return picture


def read_photo(file: Path | IO[bytes], name: str, longest_side_px: int = 1280) -> Image.Image:
    """Read a user's picture, turned upright as their viewer shows it. Messages call it `name`."""
    try:
        with Image.open(file, formats=("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM")) as image:
            check_picture_size(name, image.size)
            image.draft("RGB", (longest_side_px, longest_side_px))
            upright = _in_eight_bits(ImageOps.exif_transpose(_with_low_bits(image))).convert("RGB")
    except FileNotFoundError as error:
        raise InputError(f"There is no file at {file}.") from error
    except PermissionError as error:
        raise InputError(f"There is no permission to read {name}.") from error
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        cause = (
            "it is too large" if isinstance(error, Image.DecompressionBombError) else "use JPEG, PNG or WebP"
        )
        raise InputError(f"{name} is not a readable picture; {cause}.") from error
    upright.thumbnail((longest_side_px, longest_side_px))
    return upright


def read_image(path: Path, longest_side_px: int) -> Image.Image:
    """Read one frame of a log as RGB, shrunk to at most this longest side."""
    try:
        with Image.open(path) as image:
            check_picture_size(path.name, image.size)
            picture = _with_low_bits(image)
            # A gap of 1 lets the JPEG decoder skip straight to the nearest larger scale.
            picture.thumbnail((longest_side_px, longest_side_px), reducing_gap=1.0)
            return _in_eight_bits(picture).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} is not a readable picture ({describe(error)})") from error
