"""Run this with the release of format 2. It makes the library `data`, and notes what that release shows."""

import json
import sys
from pathlib import Path

from drivecap.perception import observing
from tests.reviewing import Reviewer
from tests.running import drivecap, search
from tests.videos import ColorDetector

params = sys.argv[1]
observing.load_detector = lambda *_: ColorDetector()

for command in (["run", "run"], ["index", "indexed"], ["index", "strict", "--params", "detection.range_m=5"]):
    result = drivecap(*command, "--params", params)
    assert result.exit_code == 0, result.output
result = drivecap("index", "misread", "--library", "misread-data", "--params", params)
assert result.exit_code == 0, result.output
reviewer = Reviewer(Path("misread-data"))
reviewer.judge("ned.mcap", "stop", "rejected")
reviewer.judge("0000", "hard_braking", "accepted")
reviewer.save("0000", 10, 20)
reviewer = Reviewer(Path("data"))
reviewer.judge("monday", "cut_in", "rejected")
reviewer.judge("synthetic-0-0000", "cut_in", "accepted")
reviewer.add("a.mp4", "stop", 3)
reviewer.save("a.mp4", 1, 4)
names = [source["name"] for source in reviewer.client.get("/api/library").json()["sources"]]
queries = [["cuts out to the left"], ["a car"], ["a bus", "--encoder", "fine-tuned"], ["a road", "--similar"]]
shown = {
    "events": {name: reviewer.events(name) for name in names},
    "saved": reviewer.saved(),
    "searches": [(query, search("data", *query, "--params", params)) for query in queries],
}
Path("shown.json").write_text(json.dumps(shown))
