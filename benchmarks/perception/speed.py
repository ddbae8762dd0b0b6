"""The time and memory of tracking busy footage, against the time that it takes to play."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.common import run_measured
from benchmarks.perception.bench import Bench, Row
from drivecap.scene.scene import FRONT
from drivecap.searching.index.previews import without_gaps
from drivecap.sources import find_sources
from drivecap.sources.video.writer import write_mp4

_RATE_HZ = 25
_BUSY = {"traffic camera": "video/cctv/london_*.mp4", "dashcam": "jaad/JAAD_clips/*.mp4"}
_SIDE_PX = 1280


def measure_speed(bench: Bench, minutes: Sequence[float], options: Sequence[str]) -> Iterator[Row]:
    """Yield what `drivecap tracks` takes with these `options`, on clips joined into videos of each length."""
    for name, pattern in _BUSY.items():
        clips = sorted(bench.data.glob(pattern))
        for length in minutes if clips else ():
            with TemporaryDirectory() as folder:
                video = Path(folder) / "busy.mp4"
                write_mp4(video, islice(_pictures(clips), round(60 * length * _RATE_HZ)), _RATE_HZ)
                cost = run_measured(["tracks", str(video), "--out", f"{folder}/tracks.parquet", *options])
                shutil.rmtree(bench.perceiver.cached_slot(find_sources(video)[0]).path.parent)
            yield {
                "footage": name,
                "minutes": length,
                "wall_s": cost.wall_s,
                "of_play_time": cost.wall_s / (60 * length),
                "peak_mb": cost.peak_memory_mb,
            }


def _pictures(clips: Sequence[Path]) -> Iterator[Image.Image]:
    for clip in cycle(clips):
        scene = find_sources(clip)[0].read()
        times_s = [number / _RATE_HZ for number in range(int(scene.duration_s * _RATE_HZ))]
        yield from without_gaps(scene.footage[FRONT], times_s, _SIDE_PX)
