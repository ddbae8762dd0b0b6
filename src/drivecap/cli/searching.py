"""What the commands that take a search share: its options, and saying how it went."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.setup import configured, printable
from drivecap.errors import InputError

if TYPE_CHECKING:
    from drivecap.parameters import Setup
    from drivecap.searching.engine import Searcher
    from drivecap.searching.facts.matches import Facts
    from drivecap.searching.moments import Moment
    from drivecap.searching.results import Results, Sort

_PATH = click.Path(path_type=Path)


def query_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the words, the filters and the other options of a search."""
    return _with_options(command, is_exact=False)


def exact_query_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give the same options to a command that takes all exact matches. Its help omits those that rank."""
    return _with_options(command, is_exact=True)


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that writes a page the options for its groups and its map."""
    by = click.option("--by", metavar="NAME", help="Group by folder, source or a tag, such as vehicle.")
    tiles = click.option("--tiles", metavar="URL", help="Draw the map on https://HOST/{z}/{x}/{y}.png.")
    return by(tiles(command))


def _with_options(command: Callable[..., None], is_exact: bool) -> Callable[..., None]:
    options = [
        click.argument("text", required=False, default=""),
        click.option(
            "--image",
            "images",
            multiple=True,
            type=_PATH,
            metavar="FILE",
            hidden=is_exact,
            help="Find what looks like it.",
        ),
        *(
            click.option(flag, multiple=True, metavar="SOURCE@START-END", hidden=is_exact, help=text)
            for flag, text in (
                ("--like", "A moment that is right: find more like it."),
                ("--unlike", "A moment that is wrong: find fewer like it."),
            )
        ),
        click.option(
            "--concept", metavar="NAME", hidden=is_exact, help="Add a saved concept's marks and words."
        ),
        click.option(
            "--query", "query_file", type=_PATH, metavar="FILE", help="A typed query, in place of TEXT."
        ),
        click.option(
            "-k",
            "count",
            type=click.IntRange(1, 1000),
            hidden=is_exact,
            help="How many. Default: 10, or all matches in an export.",
        ),
        click.option(
            "--similar", is_flag=True, hidden=is_exact, help="Add the nearest misses after the matches."
        ),
        click.option(
            "--sort",
            type=click.Choice(["risk", "time", "unusual"], case_sensitive=False),
            hidden=is_exact,
            help="The riskiest, the earliest or the rarest first. With no TEXT, of the whole library.",
        ),
        click.option("--encoder", metavar="NAME", help="One that the library is indexed with."),
        click.option(
            "--source", "sources", multiple=True, metavar="NAME", help="Only this source. May hold * and ?."
        ),
        _bound("--from", "from_s", "S", "Start so many seconds into each source."),
        _bound("--to", "to_s", "S", "End so many seconds into each source."),
        click.option(
            "--tag", "tags", multiple=True, metavar="NAME=VALUE", help="Such as vehicle=van7 or folder=north."
        ),
        click.option("--since", metavar="DATE", help="Such as 2025-06-15, 2025-06-15T14:00 or yesterday."),
        click.option("--until", metavar="DATE", help="The last day, or the time at which to end."),
        click.option(
            "--weekday", "weekdays", multiple=True, metavar="DAYS", help="Such as monday or mon-fri."
        ),
        click.option("--hours", metavar="FROM-TO", help="Such as 7-9 or 22:00-06:00."),
        click.option(
            "--timezone", metavar="ZONE", help="For sources that give only UTC. Default: this machine's."
        ),
        click.option("--near", metavar="LAT,LON", help="Only where the car is near this point."),
        _bound("--within", "within_m", "M", "How near. Default: 500."),
        click.option("--box", metavar="S,W,N,E", help="Only where the car is in this box of degrees."),
        click.option("--kind", "kinds", multiple=True, help="The kind of event, such as cut_in."),
        click.option(
            "--side", type=click.Choice(["left", "right"], case_sensitive=False), help="The event's side."
        ),
        click.option("--category", "categories", multiple=True, help="The road user, such as truck."),
        _bound("--min-distance", "min_distance_m", "M", "The least distance to that road user."),
        _bound("--max-distance", "max_distance_m", "M", "The greatest distance to that road user."),
        _bound("--min-speed", "min_speed_mps", "M/S", "The ego's least speed."),
        _bound("--max-speed", "max_speed_mps", "M/S", "The ego's greatest speed."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _bound(flag: str, name: str, unit: str, text: str) -> Callable[..., Any]:
    return click.option(flag, name, type=click.FloatRange(0), metavar=unit, help=text)


def take_setup(options: dict[str, Any]) -> "Setup":
    """Take the library and the configuration out of a command's options, which leaves the query."""
    return configured(**{name: options.pop(name) for name in ("library", "env", "params")})


def open_searcher(setup: "Setup") -> "Searcher":
    """Return the searcher of a library that holds something."""
    from drivecap.library.opening import open_existing

    searcher = setup.parameters.searcher(open_existing(setup.library), setup.api_key)
    if not searcher.store.recordings():
        raise InputError(f"Nothing is indexed in {setup.library}; run `drivecap index PATH` first.")
    return searcher


def found(
    searcher: "Searcher",
    facts: "Facts | None",
    text: str,
    images: tuple[Path, ...],
    query_file: Path | None,
    count: int | None,
    similar: bool,
    sort: "Sort | None",
    encoder: str | None,
    like: tuple[str, ...],
    unlike: tuple[str, ...],
    concept: str | None,
    save_as: str | None = None,
    or_closest: bool = False,
    **limits: Any,
) -> "Results":
    """Search, and say on standard error how the query was read and what came of it.

    With `or_closest`, the nearest misses stand in for an empty result. `save_as` names a concept to save.
    """
    from drivecap.counting import counted
    from drivecap.searching.concepts import marks, save_concept
    from drivecap.searching.filters import Filters
    from drivecap.searching.parser.parse import parse_file
    from drivecap.searching.results import Search
    from drivecap.sources.decoding.images import read_photo

    filters = Filters.parse(limits)
    has_examples = bool(images or like or unlike or concept is not None)
    if not (text.strip() or has_examples or query_file or sort or filters != Filters()):
        raise InputError(
            "Give words to search for, a --query, an --image, --like, --concept, a filter or --sort."
        )
    pictures = [read_photo(path, path.name) for path in images]
    typed = parse_file(query_file.expanduser()).query if query_file else None
    # Likeness has no end, so it needs a count.
    count = count or (10 if similar or has_examples or (sort == "unusual" and not (text or typed)) else None)
    search = Search(
        text, pictures, marks(searcher.store, like, unlike), filters, encoder, typed, similar, sort, concept
    )
    results = searcher.search(search, count, facts)
    if save_as is not None:
        save_concept(searcher.store, save_as, search)
        click.echo(printable(f"Saved the concept '{save_as.strip()}'."), err=True)
    shown = sum(moment.match == "exact" for moment in results)
    outcome = f"{counted(results.total, 'moment')} {'matches' if results.total == 1 else 'match'}"
    best = "this is the best one" if shown == 1 else f"these are the best {shown:,}"
    outcome += f"; {best}." if shown < results.total else "."
    if not results.total:
        judged = " where that could be judged" if results.unjudged else ""
        outcome = f"Nothing matches{judged}."
        if results and has_examples and not similar:
            outcome = "These are the most alike moments."
        elif not (results or similar or or_closest):
            outcome += " --similar adds the nearest misses."
    lines = [f"Read as: {results.reading.sentence}", outcome] if results.reading.query.as_json() else []
    for line in (*lines, *results.caveats()):
        click.echo(printable(line), err=True)
    if or_closest and not (results or similar):
        results = searcher.search(replace(search, similar=True, sort=None), count, facts)
        if results:
            click.echo("No match. These are only the closest moments:")
    return results


def saved(facts: "Facts", name: str) -> list["Moment"]:
    """Return a collection's moments, and say how many of its stretches no recording fits."""
    from drivecap.searching.moments import check_collection, collection

    contents = facts.contents
    stretches = contents.notes.saved
    check_collection(contents, name)
    if unplaced := (~stretches.loc[stretches["collection"] == name, "placed"]).sum():
        click.echo(
            f"No recording fits {unplaced:,} of its stretches; `drivecap labels --unplaced` lists them.",
            err=True,
        )
    return collection(contents, name)
