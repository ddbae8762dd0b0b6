"""Labelling a library through the app's API, as its page does."""

from fastapi.testclient import TestClient
from pydantic import SecretStr

from drivecap.app.server import create_app
from drivecap.library.opening import open_or_start
from drivecap.parameters import Setup


class Reviewer:
    def __init__(self, root):
        app = create_app(open_or_start(root), Setup.load("base", {}, None).parameters, SecretStr(""))
        self.client = TestClient(app, "http://localhost")

    def address(self, name):
        ids = {source["name"]: source["id"] for source in self.client.get("/api/library").json()["sources"]}
        return f"/api/sources/{ids[name]}"

    def events(self, name):
        """Each event as its kind, its time, its verdict, and whether the detector found it."""
        events = self.client.get(f"{self.address(name)}/events").json()
        return [(e["kind"], round(e["time_s"], 1), e["verdict"], e["detected"]) for e in events]

    def judge(self, name, kind, verdict):
        event = next(e for e in self.client.get(f"{self.address(name)}/events").json() if e["kind"] == kind)
        label = {key: event[key] for key in ("kind", "side", "track_id", "category", "time_s")}
        return self.client.post(
            f"{self.address(name)}/labels", json=label | {"verdict": verdict}
        ).raise_for_status()

    def add(self, name, kind, time_s):
        label = {"verdict": "accepted", "kind": kind, "time_s": time_s}
        self.client.post(f"{self.address(name)}/labels", json=label).raise_for_status()

    def save(self, name, start_s, end_s):
        stretch = {"source_id": self.address(name).rpartition("/")[2], "start_s": start_s, "end_s": end_s}
        self.client.post("/api/saved", json=stretch | {"collection": "Mine"}).raise_for_status()

    def saved(self):
        moments = self.client.get("/api/saved", params={"collection": "Mine"}).json()
        return [(moment["source"], moment["start_s"], moment["end_s"]) for moment in moments]
