"""The pictures that a library keeps of its events."""

import pandas as pd

from tests.running import drivecap
from tests.videos import write_road


def test_a_busy_camera_keeps_pictures_of_only_its_first_crossings(library, colors, tmp_path):
    video = write_road(tmp_path / "north.mp4", 6, red=(1, 5))
    lines = "".join(f"  at {x}: [[{x}, 10], [{x}, 97]]\n" for x in range(44, 56))
    (tmp_path / "north.zones.yml").write_text(f"size: [100, 100]\nlines:\n{lines}")
    assert drivecap("index", video, "--library", library.root).exit_code == 0
    events = pd.read_parquet(library.root / "03_primary/events.parquet")
    assert [(library.root / each).is_file() for each in events["picture"]] == [True] * 10 + [False] * 2
    assert len(list(library.root.glob("03_primary/events/*/*/*.png"))) == 10
