"""Uploads through the API."""

import time


def finished(client, job):
    while job["state"] in ("waiting", "running"):
        time.sleep(0.02)
        job = client.get(f"/api/jobs/{job['id']}").json()
    return job


def files_of(*chosen):
    """The contents of some files and folders, under the names that a browser gives them."""
    return {
        file.relative_to(path.parent).as_posix(): file.read_bytes()
        for path in chosen
        for file in sorted([path, *path.rglob("*")])
        if file.is_file()
    }


def begin(client, names, size=0):
    return client.post("/api/uploads/begin", json={"files": list(names), "size": size})


def send(client, files):
    """Send the files as one upload, and return the last reply or the first refusal."""
    reply = begun = begin(client, files)
    for name, content in files.items():
        if reply.is_success:
            reply = client.post(
                "/api/uploads", params={"upload": begun.json()["id"], "name": name}, content=content
            )
    return reply


def add(client, files):
    reply = send(client, files)
    assert reply.status_code == 202, reply.text
    job = finished(client, reply.json())
    assert job["state"] == "done", job
    return job
