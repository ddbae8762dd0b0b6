"""`drivecap index`, `query`, `search` and `export`."""

import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.setup import configured, library_options, printable
from drivecap.errors import InputError

if TYPE_CHECKING:
    from drivecap.parameters import Setup
    from drivecap.query.engine import Searcher
    from drivecap.query.moments import Moment
    from drivecap.query.results import Results

_PATH = click.Path(path_type=Path)
_MEASURE = click.FloatRange(0)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take the sources at or under each PATH out of the index.")
@click.option("--encoder", metavar="NAME", help="Such as siglip2. Default: index.encoder.")
@library_options
def index(paths: tuple[str, ...], remove: bool, encoder: str | None, **options: Any) -> None:
    """Make the logs and videos at or under each PATH searchable. With no PATH, update what is indexed."""
    from drivecap.index.indexer import Indexer
    from drivecap.index.settings import KEPT_SETTINGS
    from drivecap.index.updating import add_sources, remove_under, sources_at_hand
    from drivecap.library.folder import Library
    from drivecap.library.store import Store
    from drivecap.parallel import on_cluster
    from drivecap.remote.bucket import is_remote
    from drivecap.remote.mirror import source_folder, update_mirror
    from drivecap.sources import find_sources
    from drivecap.sources.discovery import source_root

    setup = configured(**options)
    plan = setup.parameters.index_plan(encoder, filter(setup.states, KEPT_SETTINGS))
    roots = [source_folder(path, setup.library) for path in paths]
    if remove and not roots:
        raise InputError("Give the PATH whose sources are to leave the index.")
    # A mistyped path leaves no new library behind.
    added = [] if remove else paths
    ros = setup.parameters.ros
    found = [source for path in added if not is_remote(path) for source in find_sources(Path(path), ros)]
    if source_root(setup.library) in roots and not remove:
        raise InputError(
            f"{setup.library} cannot be both the source and the library; choose another library."
        )
    library = Library.open(setup.library) if added else Library.existing(setup.library)
    with library.writing(), on_cluster(setup.parameters.ray, library.root):
        indexer = Indexer(Store(library), plan)
        failed = 0
        for url in filter(is_remote, added):
            failed += len(update_mirror(url, library.root, plan.camera, *plan.index.cameras_to_copy))
            found += find_sources(source_folder(url, library.root), ros)
        if remove:
            remove_under(indexer, roots)
        else:
            sources = {(each.path, each.member): each for each in found or sources_at_hand(indexer.store)}
            failed += len(add_sources(indexer, list(sources.values()), roots or None))
        click.echo(f"The index of {library.root} holds {len(indexer.store.recordings()):,} logs and videos.")
    if failed:
        raise SystemExit(1)


def _query_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.argument("text", required=False, default=""),
        click.option(
            "--image", "images", multiple=True, type=_PATH, metavar="FILE", help="Find what looks like it."
        ),
        click.option(
            "--query", "query_file", type=_PATH, metavar="FILE", help="A typed query, in place of TEXT."
        ),
        click.option(
            "-k",
            "count",
            type=click.IntRange(1, 1000),
            help="How many. Default: 10, or all matches in an export.",
        ),
        click.option("--similar", is_flag=True, help="Add the nearest misses after the matches."),
        click.option("--encoder", metavar="NAME", help="One that the library is indexed with."),
        click.option("--source", "sources", multiple=True, metavar="NAME", help="May hold * and ?."),
        click.option("--from", "from_s", type=_MEASURE, metavar="S", help="Seconds into a source."),
        click.option("--to", "to_s", type=_MEASURE, metavar="S"),
        click.option("--kind", "kinds", multiple=True, help="Such as cut_in."),
        click.option("--side", type=click.Choice(["left", "right"], case_sensitive=False)),
        click.option("--category", "categories", multiple=True, help="Such as truck."),
        click.option("--min-distance", "min_distance_m", type=_MEASURE, metavar="M"),
        click.option("--max-distance", "max_distance_m", type=_MEASURE, metavar="M"),
        click.option("--min-speed", "min_speed_mps", type=_MEASURE, metavar="M/S", help="The ego's."),
        click.option("--max-speed", "max_speed_mps", type=_MEASURE, metavar="M/S"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _setup(options: dict[str, Any]) -> "Setup":
    """Take the library and the configuration out of a command's options, which leaves the query."""
    return configured(**{name: options.pop(name) for name in ("library", "env", "params")})


def _searcher(setup: "Setup") -> "Searcher":
    from drivecap.library.folder import Library
    from drivecap.query.engine import Searcher
    from drivecap.query.reading.by_model import reader

    parameters = setup.parameters
    read = reader(parameters.query_reader(), setup.api_key)
    searcher = Searcher(Library.existing(setup.library), parameters.index.encoder, read)
    if not searcher.store.recordings():
        raise InputError(f"Nothing is indexed in {setup.library}; run `drivecap index PATH` first.")
    return searcher


def _found(
    searcher: "Searcher",
    text: str,
    images: tuple[Path, ...],
    query_file: Path | None,
    count: int | None,
    similar: bool,
    encoder: str | None,
    **limits: Any,
) -> "Results":
    """Search, and say on standard error how the query was read and what came of it."""
    from drivecap.counting import counted
    from drivecap.query.filters import Filters
    from drivecap.query.reading.reading import read_file
    from drivecap.query.results import Search
    from drivecap.sources.images import read_photo

    filters = Filters.parse(limits)
    if not (text.strip() or images or query_file or filters != Filters()):
        raise InputError("Give words to search for, a --query, an --image, or a filter.")
    pictures = [read_photo(path, path.name) for path in images]
    typed = read_file(query_file.expanduser()).query if query_file else None
    # Likeness has no end, so it needs a count.
    count = count or (10 if similar or images else None)
    results = searcher.search(Search(text, pictures, None, filters, encoder, None, typed, similar), count)
    shown = sum(moment.match == "exact" for moment in results)
    outcome = f"{counted(results.total, 'moment')} {'matches' if results.total == 1 else 'match'}"
    outcome += f"; these are the best {shown:,}." if shown < results.total else "."
    if not results.total:
        judged = " where that could be judged" if results.unjudged else ""
        outcome = f"Nothing matches{judged}.{'' if results else ' --similar adds the nearest misses.'}"
    lines = [f"Read as: {results.reading.sentence}", outcome] if results.reading.query.as_json() else []
    for line in (*lines, *results.caveats()):
        click.echo(printable(line), err=True)
    return results


def _saved(searcher: "Searcher", name: str) -> list["Moment"]:
    from drivecap.query.moments import collection

    contents = searcher.contents()
    saved = contents.notes.saved
    if name not in (names := list(saved["collection"].unique())):
        raise InputError(f"There is no collection '{name}'; the library has {', '.join(names) or 'none'}.")
    if unplaced := (~saved.loc[saved["collection"] == name, "placed"]).sum():
        click.echo(
            f"No recording fits {unplaced:,} of its stretches; `drivecap labels --unplaced` lists them.",
            err=True,
        )
    return collection(contents, name)


@click.command()
@click.argument("text")
@click.option("--json", "as_json", is_flag=True, help="Print the typed form too, as JSON.")
@library_options
def query(text: str, as_json: bool, **options: Any) -> None:
    """Show how TEXT is read. With --library, that library's own kinds, lines and zones are known too."""
    from drivecap.query.reading.by_model import reader
    from drivecap.query.reading.scanner import Vocabulary
    from drivecap.query.results import Search

    setup = configured(**options)
    if options["library"]:
        reading = _searcher(setup).reading(Search(text))
    else:
        reading = reader(setup.parameters.query_reader(), setup.api_key)(text, Vocabulary())
    click.echo(json.dumps(reading.as_json(), indent=1) if as_json else printable(reading.sentence))
    if reading.not_understood and not as_json:
        click.echo(printable(f"Not understood: {', '.join(reading.not_understood)}"))


@click.command()
@_query_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@library_options
def search(as_json: bool, **options: Any) -> None:
    """Find the moments that TEXT describes, best first."""
    from drivecap.scene.scene import FRONT

    options["count"] = options["count"] or 10
    moments = _found(_searcher(_setup(options)), **options)
    if as_json:
        click.echo(json.dumps([moment.model_dump(exclude={"saved_id"}) for moment in moments], indent=1))
        return
    for rank, moment in enumerate(moments, 1):
        if moment.match == "similar" and rank > 1 and moments[rank - 2].match == "exact":
            click.echo("Similar, but no match:")
        origin = "" if moment.origin == "real" else f"  ({moment.origin})"
        camera = "" if moment.camera == FRONT else f"  camera {moment.camera}"
        tracks = f"  track {', '.join(moment.track_ids[:3])}" if moment.track_ids else ""
        tracks += "  (similar)" if moment.match == "similar" else ""
        lines = [
            f"{rank:2}. {moment.source}  {moment.start_s:.1f}-{moment.end_s:.1f} s{camera}{origin}{tracks}"
        ]
        lines += [
            f"    {line}"
            for line in (
                moment.caption,
                *(f"+ {why}" for why in moment.why if not why.endswith(moment.caption or "\n")),
            )
            if line
        ]
        click.echo("\n".join(map(printable, lines)))


@click.command()
@_query_options
@click.option("--collection", metavar="NAME", help="Export this saved collection instead of a search.")
@click.option("--out", required=True, type=_PATH, help="A .csv or .parquet file, or a new folder.")
@click.option(
    "--format", "form", type=click.Choice(["csv", "parquet", "mp4", "openlabel"], case_sensitive=False)
)
@library_options
def export(collection: str | None, out: Path, form: str | None, **options: Any) -> None:
    """Write a search or a collection as a table, MP4 clips or OpenLABEL files."""
    from drivecap.export import writing as exports

    out = out.expanduser()
    if form is None and out.suffix.lower()[1:] not in exports.TABLE_FORMATS:
        raise InputError(
            f"{out} is neither a .csv nor a .parquet file; for a folder, add --format mp4 or openlabel."
        )
    form = form or out.suffix.lower()[1:]
    setup = _setup(options)
    searcher = _searcher(setup)
    sources = (
        at.source("")
        for each in searcher.store.recordings().values()
        for at in each.locations
        if at.is_reachable
    )
    source_files = (path for source in sources for path in source.files())
    exports.check_destination(
        out,
        form,
        chain(
            options["images"],
            filter(None, [options["query_file"]]),
            setup.parameters.input_files(),
            source_files,
        ),
    )
    chosen: list[Moment]
    if collection is None:
        chosen = _found(searcher, **options)
    elif any(value not in (None, "", (), False) for name, value in options.items() if name != "count"):
        raise InputError("Give either a search or --collection, not both.")
    else:
        chosen = _saved(searcher, collection)
    if not chosen:
        raise InputError("Nothing matches, so nothing was written.")
    failures = exports.export(searcher.store, chosen, out, form)
    for failure in failures:
        click.echo(failure, err=True)
    click.echo(f"{len(chosen) - len(failures)} moments are in {out}")
    if failures:
        raise SystemExit(1)
