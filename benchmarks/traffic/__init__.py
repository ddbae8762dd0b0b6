"""Movement counts of real fixed cameras against labelled ones, with each line drawn both ways."""

import resource
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
import yaml

from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.errors import InputError
from drivecap.library.observations import Perceiver
from drivecap.library.video_series import TrackedFile, VideoSeries
from drivecap.parameters import Parameters
from drivecap.reports.traffic.study import study_series
from drivecap.scene.tracks import CYCLISTS, PEDESTRIANS
from drivecap.sources import find_sources

_HERE = Path(__file__).parent


def repeated(video: Path, zones: Path | None, parameters: Parameters, minutes: float = 0) -> VideoSeries:
    """Return a video with lines that do not lie beside it, once or as often as fills some minutes."""
    (source,) = find_sources(video, parameters.ros)
    scene = source.read()
    if not (observed := Perceiver(parameters.perception).observed(scene, source)):
        raise InputError("This benchmark needs perception.enabled.")
    count = max(round(60 * minutes / scene.duration_s), 1)
    file = TrackedFile(source, scene.duration_s, None, replace(observed, zones=zones))
    return VideoSeries([file] * count, [scene.duration_s] * (count - 1))


def cost(video: Path, minutes: float, parameters: Parameters) -> dict[str, float]:
    """Study a long series of files that are tracked already. The peak memory is this process's so far."""
    series = repeated(video, _HERE / f"{video.stem}.zones.yml", parameters, minutes)
    start_s = time.process_time()
    counted = len(study_series(series, parameters.detection).movements)
    cpu_s, peak_mb = time.process_time() - start_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {
        "minutes": minutes,
        "files": len(series.files),
        "counted": counted,
        "cpu_s": cpu_s,
        "peak_mb": peak_mb,
    }


def motor_counts(video: Path, zones: Path | None, parameters: Parameters) -> pd.Series:
    """Count a video's motor vehicles by movement."""
    series = repeated(video, zones, parameters)
    movements = study_series(series, parameters.detection).movements
    return movements[~movements["category"].isin([*CYCLISTS, *PEDESTRIANS])].groupby(["from", "to"]).size()


def scored(video: Path, labels: pd.DataFrame, parameters: Parameters) -> pd.DataFrame:
    """Return the `labelled` and `counted` vehicles of each movement, and the count with `reversed` lines."""
    zones = _HERE / f"{video.stem}.zones.yml"
    lines = yaml.safe_load(zones.read_text(encoding="utf-8"))["lines"]
    with TemporaryDirectory() as folder:
        other = Path(folder) / zones.name
        other.write_text(yaml.safe_dump({"lines": {name: ends[::-1] for name, ends in lines.items()}}))
        columns = {
            "labelled": labels.set_index(["from", "to"])["labelled"],
            "counted": motor_counts(video, zones, parameters),
            "reversed": motor_counts(video, other, parameters),
        }
    rows = pd.DataFrame(columns).fillna(0).astype(int)
    return rows.assign(within=(rows["counted"] - rows["labelled"]).abs() <= (0.1 * rows["labelled"]).clip(1))


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--tuning", is_flag=True, help="Leave out the sealed clips.")
@click.option(
    "--minutes",
    type=click.FloatRange(0.01, 1440),
    multiple=True,
    help="Also time a study of this length, made by repeating the last clip. Repeat it for each length.",
)
@settings_options
def main(
    data: Path, tuning: bool, minutes: tuple[float, ...], env: str | None, params: tuple[str, ...]
) -> None:
    """Score the movement counts of the fixed cameras in DATA, and list the flows proposed without lines."""
    parameters = configured(env, params).parameters
    labels = pd.read_csv(_HERE / "counts.csv", keep_default_na=False)
    videos = {each.stem: each for name in ("video/cctv", "traffic") for each in (data / name).glob("*.mp4")}
    labels = labels[labels["clip"].isin(list(videos)) & ((labels["set"] == "tuning") | (not tuning))]
    if labels.empty:
        raise InputError(
            f"{data} holds none of the clips that benchmarks/README.md names for this benchmark."
        )
    clips = dict(list(labels.groupby(["set", "clip"], sort=False)))
    scores = {key: scored(videos[key[1]], its, parameters) for key, its in clips.items()}
    rows = pd.concat(scores, names=["set", "clip"])
    show(rows.reset_index())
    show(rows.assign(movements=1).groupby(["set", "clip"], sort=False).sum().reset_index())
    flows = {clip: motor_counts(videos[clip], None, parameters) for _, clip in clips}
    show(pd.concat(flows, names=["clip"]).reset_index(name="in_proposed_flow"))
    if minutes:
        last = videos[labels["clip"].iat[-1]]
        show(pd.DataFrame(cost(last, each, parameters) for each in sorted(minutes)))
