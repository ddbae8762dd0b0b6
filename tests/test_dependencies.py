"""What a plain `pip install` brings along."""

import tomllib
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def askers():
    """For each package of the default install, one that asks for it. pip knows nothing of uv's overrides."""
    found, seen = {}, set()
    waiting = [("drivecap", Requirement(line)) for line in PROJECT["dependencies"]]
    while waiting:
        asker, wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        found.setdefault(name, asker)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen and not name.startswith("opencv"):
                seen.add((name, extra))
                needs = map(Requirement, requires(name) or ())
                waiting += [(name, n) for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return found


def test_only_the_opencv_that_needs_no_libgl_is_asked_for():
    found = askers()
    assert [name for name in found if "opencv" in name] == ["opencv-python-headless"], found.get(
        "opencv-python"
    )
    assert "pydantic-core" in found
