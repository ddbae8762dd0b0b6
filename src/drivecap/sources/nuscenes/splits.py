"""The official splits of nuScenes, which are listed in its devkit and in none of the dataset's files."""

import re

# The 150 validation scenes, as the first and last number of each run.
_VAL_RUNS = (
    *((3, 3), (12, 18), (35, 36), (38, 39), (92, 110), (221, 221), (268, 278), (329, 332), (344, 346)),
    *((519, 524), (552, 565), (625, 627), (629, 630), (632, 638), (770, 771), (775, 775), (777, 778)),
    *((780, 784), (794, 800), (802, 802), (904, 917), (919, 931), (962, 963), (966, 969), (971, 972)),
    (1059, 1073),
)
_VAL = {
    "v1.0-trainval": {number for first, last in _VAL_RUNS for number in range(first, last + 1)},
    "v1.0-mini": {103, 916},
}


def official_split(version: str, scene: str) -> str | None:
    """Return a scene's split in a version such as `v1.0-mini`, or None if either is not nuScenes' own."""
    if version == "v1.0-test":
        return "test"
    if version in _VAL and (numbered := re.fullmatch(r"scene-(\d{4})", scene)):
        return "val" if int(numbered[1]) in _VAL[version] else "train"
    return None
