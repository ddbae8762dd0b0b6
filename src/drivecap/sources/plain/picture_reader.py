"""A folder of numbered pictures that belongs to no log, which is read as a video is."""

from collections.abc import Collection, Sequence
from pathlib import Path

from drivecap.errors import InputError
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.decoding.sequences import HOW_TO_TIME_PICTURES, numbered_pictures, times_in_names
from drivecap.sources.decoding.timing import find_gaps, report_gaps
from drivecap.sources.limits import check_video_length
from drivecap.sources.plain.cameras import read_rates
from drivecap.sources.plain.pictures import PictureFolder, picture_folders, times_file_among, usual_step_s
from drivecap.sources.reader import Reader
from drivecap.sources.tabular.tables import TABLE_SUFFIXES


class PictureFolderReader(Reader):
    """The reader of a folder of one camera's numbered pictures."""

    name = "pictures"
    is_video = True

    def claims_folder(self, names: set[str]) -> bool:
        """Claim numbered pictures that have times or a rate, unless that would hide other sources."""
        if any(name.endswith("/") or is_video(name) for name in names):
            return False
        pictures = numbered_pictures(names)
        is_timed = times_file_among(names) or _calibration(names) or times_in_names(pictures) is not None
        return bool(pictures and is_timed)

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the pictures' times. The first picture is at time 0."""
        folder = _pictures_at(path)
        calibration = _calibration([file.name for file in path.iterdir()])
        rates_hz = read_rates(path / calibration) if calibration else {}
        times_s = folder.times_s(next(iter(rates_hz.values())) if len(rates_hz) == 1 else None)
        if times_s is None:
            raise InputError(f"its pictures have no times; {HOW_TO_TIME_PICTURES}")
        first_s = float(times_s[0])
        times_s = (times_s - first_s).round(6)
        duration_s = round(float(times_s[-1]) + usual_step_s(times_s), 6)
        check_video_length(duration_s)
        gaps_s = tuple(find_gaps(times_s))
        report_gaps(path, gaps_s)
        return Scene(
            log_id, duration_s, footage={FRONT: folder.footage(times_s, gaps_s)}, clock_start_s=first_s
        )

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the pictures, and the files that give their times."""
        names = [file.name for file in path.iterdir()]
        used = [*numbered_pictures(names), times_file_among(names), _calibration(names)]
        return [path / name for name in used if name]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return a pattern for the folder's files, if any pictures are wanted."""
        return ["*"] if cameras else []


def _pictures_at(path: Path) -> PictureFolder:
    folder = next(picture_folders(path), None)
    if folder is None or folder.path != path:
        raise InputError("it holds no numbered pictures")
    return folder


def _calibration(names: Collection[str]) -> str | None:
    wanted = [f"calibration{suffix}" for suffix in TABLE_SUFFIXES]
    return min((name for name in names if name.lower() in wanted), default=None)
