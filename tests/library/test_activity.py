from drivecap.library.activity import busy_seconds
from drivecap.library.store import Store
from tests.running import drivecap
from tests.videos import road, write_video


def test_estimates_of_time_count_still_footage_as_little_work(library, colors, tmp_path):
    def draw(time_s):
        return road(red=(0, 4))(time_s % 4 if time_s < 65 else 9)

    video = write_video(tmp_path / "half.mp4", range(0, 130_000, 1000), draw=draw)
    drivecap("index", video, "--library", library.root, "--params", "perception.enabled=false")
    recordings = list(Store(library).recordings().values())
    assert 60 < busy_seconds(recordings) < 70 and busy_seconds(recordings, with_scan=True) >= busy_seconds(
        recordings
    )
