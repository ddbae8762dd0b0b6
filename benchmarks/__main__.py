"""`python -m benchmarks NAME`, which runs the command `main` of the module NAME."""

from importlib import import_module

import click

from drivecap.cli import Commands

NAMES = (
    "app",
    "asking",
    "calibration",
    "captioning",
    "coarse",
    "conflicts",
    "describing",
    "detection",
    "feedback",
    "indexing",
    "likeness",
    "long-drive",
    "lookup",
    "loop-files",
    "mapless",
    "motion",
    "motion-search",
    "perception",
    "player",
    "query",
    "reading",
    "reasons",
    "reranking",
    "traffic",
    "training",
    "unusual",
    "visible-words",
)


class _Benchmarks(Commands):
    """A group that imports only the chosen benchmark, so that the others add nothing to its peak memory."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(NAMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return import_module(f"benchmarks.{name.replace('-', '_')}").main if name in NAMES else None


@click.group(cls=_Benchmarks)
def main() -> None:
    """Measure drivecap's speed and accuracy."""


if __name__ == "__main__":
    main()
