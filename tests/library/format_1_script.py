"""Run this with the release of format 1. It makes the library `data`, and notes what the app shows."""

import json
import sys
import time
from pathlib import Path

from drivecap.pipelines.configuration import Setup
from fastapi.testclient import TestClient
from pydantic import SecretStr

from drivecap.app.server import create_app
from drivecap.cli import main
from drivecap.cli.options import parse_params
from drivecap.library import Library

params = sys.argv[1]


def drivecap(*arguments, params=params):
    main([*arguments, "--params", params], standalone_mode=False)


drivecap("run", "earlier", params=params.removesuffix(",index.checkpoint=checked"))
drivecap("run", "run")
drivecap("index", "indexed", "removed", "before", "shifted")
drivecap("index", "strict", params=f"{params},detection.range_m=5")
Path("before").rename("after")
drivecap("index", "after")
app = create_app(
    Library.open(Path("data")), Setup.load(None, parse_params(params), None).parameters, SecretStr("")
)
client = TestClient(app, "http://localhost")
job = client.post("/api/uploads?name=upload.mp4", content=Path("upload.mp4").read_bytes()).json()
while job["state"] in ("waiting", "running"):
    time.sleep(0.05)
    job = client.get(f"/api/jobs/{job['id']}").json()
ids = {source["name"]: source["id"] for source in client.get("/api/library").json()["sources"]}


def events(name):
    return client.get(f"/api/sources/{ids[name]}/events").json()


def label(name, **fields):
    client.post(f"/api/sources/{ids[name]}/labels", json=fields).raise_for_status()


for name, verdict in {
    "monday": "rejected",
    "friday": "rejected",
    "late": "rejected",
    "late friday": "rejected",
    "A/run1": "accepted",
    "synthetic-0-0001": "accepted",
}.items():
    label(
        name, verdict=verdict, **{key: events(name)[0][key] for key in ("kind", "side", "track_id", "time_s")}
    )
for name in ("monday", "a.mp4", "upload.mp4", "gps.mp4"):
    label(name, verdict="accepted", kind="stop", time_s=8)
for name in ("monday", "upload.mp4", "synthetic-0-0002", "late"):
    client.post("/api/saved", json={"collection": "Mine", "source_id": ids[name], "start_s": 1, "end_s": 4})
for name in ("friday", "late friday"):
    client.delete(f"/api/sources/{ids.pop(name)}").raise_for_status()

bodies = [
    {"text": "cuts out to the left", "filters": {"sources": ["synthetic*"]}},
    {"text": "a bus", "encoder": "fine-tuned"},
    {"text": "blue", "filters": {"sources": ["upload.mp4", "a.mp4"]}},
    {"text": "green", "filters": {"sources": ["late"]}},
    {"text": "a car ahead", "filters": {"sources": ["sunday"]}},
]
shown = {
    "events": {
        name: [(e["kind"], round(e["time_s"], 1), e["verdict"], e["detected"]) for e in events(name)]
        for name in ids
    },
    "saved": [
        (m["source"], m["start_s"], m["end_s"]) for m in client.get("/api/saved?collection=Mine").json()
    ],
    "searches": [{"body": body, "found": client.post("/api/search", json=body).json()} for body in bodies],
}
Path("shown.json").write_text(json.dumps(shown))
