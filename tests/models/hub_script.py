"""Load models from a mock hub, with every other address refused before it is reached. Usage: PORT STEP...

A step is `LOADER:REPOSITORY`, `forget:PATTERN` to delete files from the cache, or `go:offline`. For each
load, a line of JSON gives the error, the addresses refused, and the connections to the hub: all, and those of
local-only attempts.
"""

import json
import os
import sys
import threading
from pathlib import Path

PORT = int(sys.argv[1])
refused = []
connections = []


def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        address = arguments
    else:
        return
    if tuple(address[:2]) != ("127.0.0.1", PORT):
        refused.append(str(address[:2]))
        raise PermissionError(f"The test refuses {address[:2]}.")
    connections.append(address)


def main():
    from huggingface_hub import constants

    from drivecap.errors import InputError
    from drivecap.models import encoder, hub
    from drivecap.models.image_text import load_encoder
    from drivecap.models.sentences import embed_sentences
    from drivecap.models.settings import SearchEncoderSettings, VlmSettings
    from drivecap.models.vlm import load_vlm

    local_connections = []
    cached_or_downloaded = hub.cached_or_downloaded

    def watched(name, load):
        def attempt(local_files_only):
            before = len(connections)
            try:
                return load(local_files_only)
            finally:
                local_connections.extend(connections[before:] if local_files_only else [])

        return cached_or_downloaded(name, attempt)

    hub.cached_or_downloaded = encoder.cached_or_downloaded = watched
    loaders = {
        "transformers": lambda name: load_encoder(SearchEncoderSettings(model=name, loader="transformers")),
        "open_clip": lambda name: load_encoder(SearchEncoderSettings(model=name)),
        "vlm": lambda name: load_vlm(VlmSettings(model=name)),
        "sentences": lambda name: embed_sentences(name, ["a bus"]),
    }
    for step in sys.argv[2:]:
        verb, name = step.split(":")
        if verb == "go":
            constants.HF_HUB_OFFLINE = True
            continue
        if verb == "forget":
            forgotten = list(Path(os.environ["HF_HOME"]).glob(f"hub/*/snapshots/*/{name}"))
            assert forgotten, name
            for path in forgotten:
                path.resolve().unlink()
                path.unlink(missing_ok=True)
            continue
        error = None
        try:
            loaders[verb](name)
        except InputError as failure:
            error = failure.message
        except Exception as failure:
            error = f"Traceback: {failure!r}"
        for thread in threading.enumerate():
            if "conversion" in thread.name:
                thread.join()
        counts = {"connections": len(connections), "local_connections": len(local_connections)}
        print(json.dumps({"step": step, "error": error, "refused": refused, **counts}))
        for log in (refused, connections, local_connections):
            log.clear()


if __name__ == "__main__":
    sys.addaudithook(guard)
    import drivecap  # noqa: F401 - its switches must be set before the hub's client is imported

    main()
