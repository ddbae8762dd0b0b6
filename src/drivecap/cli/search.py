"""`drivecap index`, `query`, `search` and `export`."""

import json
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.searching import found, open_searcher, page_options, query_options, saved, take_setup
from drivecap.cli.setup import configured, library_options, printable
from drivecap.counting import counted
from drivecap.errors import InputError

if TYPE_CHECKING:
    from drivecap.searching.moments import Moment

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1)
@click.option("--remove", is_flag=True, help="Take the sources at or under each PATH out of the index.")
@click.option("--encoder", metavar="NAME", help="Such as siglip2. Default: index.encoder.")
@click.option("--watch", is_flag=True, help="Keep indexing what arrives under each PATH, until Ctrl-C.")
@click.option(
    "--every",
    type=click.FloatRange(0.1, 86400),
    default=5,
    show_default=True,
    metavar="S",
    help="With --watch, the seconds between looks. A source must stay the same for that long.",
)
@library_options
def index(
    paths: tuple[str, ...], remove: bool, encoder: str | None, watch: bool, every: float, **options: Any
) -> None:
    """Make the logs and videos at or under each PATH searchable. With no PATH, update what is indexed."""
    from drivecap.library.opening import open_existing, open_or_start
    from drivecap.library.repair import repaired
    from drivecap.library.store import Store
    from drivecap.parallel import on_cluster
    from drivecap.searching.index.indexer import Indexer
    from drivecap.searching.index.plan import KEPT_SETTINGS
    from drivecap.searching.index.updating import add_sources, remove_under, sources_at_hand
    from drivecap.searching.index.watching import watch_rounds
    from drivecap.sources import find_sources
    from drivecap.sources.arrivals import Arrivals
    from drivecap.sources.discovery import source_root
    from drivecap.sources.s3.bucket import is_remote
    from drivecap.sources.s3.mirror import source_folder, update_mirror

    setup = configured(**options)
    plan = setup.parameters.index_plan(encoder, filter(setup.states, KEPT_SETTINGS))
    roots = [source_folder(path, setup.library) for path in paths]
    if remove and not roots:
        raise InputError("Give the PATH whose sources are to leave the index.")
    if watch and (remove or not paths or any(map(is_remote, paths))):
        raise InputError("--watch needs a PATH on this machine, and cannot go with --remove.")
    # A mistyped path leaves no new library behind.
    added = [] if remove else paths
    ros = setup.parameters.ros
    arrivals = Arrivals(roots, ros) if watch else None
    local = [Path(path) for path in added if not (watch or is_remote(path))]
    sources_found = [source for path in local for source in find_sources(path, ros)]
    if source_root(setup.library) in roots and not remove:
        raise InputError(
            f"{setup.library} cannot be both the source and the library; choose another library."
        )
    library = open_or_start(setup.library) if added else open_existing(setup.library)
    indexer = Indexer(Store(library), plan)

    def say_size() -> None:
        click.echo(f"The index of {library.root} holds {counted(len(indexer.store.recordings()), 'source')}.")

    if arrivals:
        click.echo(f"Watching {', '.join(map(str, roots))}. Press Ctrl-C to stop.", err=True)
        with suppress(KeyboardInterrupt):
            for _ in watch_rounds(indexer, arrivals, roots, every, setup.parameters.ray):
                say_size()
        return
    with repaired(indexer.store, has_path=bool(added)), on_cluster(setup.parameters.ray, library.root):
        failed = 0
        for url in filter(is_remote, added):
            failed += len(update_mirror(url, library.root, plan.camera, *plan.index.cameras_to_copy))
            sources_found += find_sources(source_folder(url, library.root), ros)
        if remove:
            remove_under(indexer, roots)
        else:
            sources = {
                (each.path, each.member): each for each in sources_found or sources_at_hand(indexer.store)
            }
            failed += len(add_sources(indexer, list(sources.values()), roots or None))
        say_size()
    if failed:
        raise SystemExit(1)


@click.command()
@click.argument("text")
@click.option("--json", "as_json", is_flag=True, help="Print the typed form too, as JSON.")
@library_options
def query(text: str, as_json: bool, **options: Any) -> None:
    """Show how TEXT is read. With --library, that library's own kinds, lines and zones are known too."""
    from drivecap.maneuvers.language.reader.lexicon import Vocabulary
    from drivecap.searching.parser.llm import reader
    from drivecap.searching.results import Search

    setup = configured(**options)
    if options["library"]:
        searcher = open_searcher(setup)
        reading = searcher.reading(Search(text), searcher.contents())
    else:
        reading = reader(setup.parameters.query_reader(), setup.api_key)(text, Vocabulary())
    click.echo(json.dumps(reading.as_json(), indent=1) if as_json else printable(reading.sentence))
    if reading.not_understood and not as_json:
        click.echo(printable(f"Not understood: {', '.join(reading.not_understood)}"))


@click.command()
@query_options
@click.option(
    "--save-concept", "save_as", metavar="NAME", help="Keep the words and the marks under this name."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@library_options
def search(as_json: bool, **options: Any) -> None:
    """Find the moments that TEXT describes, best first."""
    from drivecap.library.tags import in_words
    from drivecap.scene.scene import FRONT
    from drivecap.searching.moments import clock_words

    options["count"] = options["count"] or 10
    moments = found(open_searcher(take_setup(options)), None, or_closest=not as_json, **options)
    if as_json:
        click.echo(json.dumps([moment.model_dump(exclude={"saved_id"}) for moment in moments], indent=1))
        return
    for rank, moment in enumerate(moments, 1):
        if moment.match == "similar" and rank > 1 and moments[rank - 2].match == "exact":
            click.echo("Similar, but no match:")
        origin = "" if moment.origin == "real" else f"  ({moment.origin})"
        camera = "" if moment.camera == FRONT else f"  camera {moment.camera}"
        tracks = f"  track {', '.join(moment.track_ids[:3])}" if moment.track_ids else ""
        tracks += f"  risk {moment.risk:.2f}" if options["sort"] == "risk" and moment.risk is not None else ""
        tracks += "  (similar)" if moment.match == "similar" else ""
        lines = [
            f"{rank:2}. {moment.source}  {moment.start_s:.1f}-{moment.end_s:.1f} s{camera}{origin}{tracks}"
        ]
        place = "" if moment.latitude is None else f"{moment.latitude:.5f}, {moment.longitude:.5f}"
        about = (clock_words(moment.clock_time, moment.clock_guess), place, in_words(moment.tags))
        lines += [
            f"    {line}"
            for line in (
                "  ".join(filter(None, about)),
                moment.caption,
                *(f"+ {why}" for why in moment.why if not why.endswith(moment.caption or "\n")),
            )
            if line
        ]
        click.echo("\n".join(map(printable, lines)))


@click.command()
@query_options
@click.option("--collection", metavar="NAME", help="Export this saved collection instead of a search.")
@click.option(
    "--out", required=True, type=_PATH, help="A .csv, .parquet, .geojson or .html file, or a new folder."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(
        ["csv", "parquet", "geojson", "html", "mp4", "openlabel", "fiftyone", "openscenario", "coco", "yolo"],
        case_sensitive=False,
    ),
    help="Default: the ending of --out.",
)
@click.option("--paths", "with_paths", is_flag=True, help="Include the sources' paths on this machine.")
@page_options
@library_options
def export(
    collection: str | None,
    out: Path,
    form: str | None,
    with_paths: bool,
    by: str | None,
    tiles: str | None,
    **options: Any,
) -> None:
    """Write a search or a collection as a table, a map, clips, a dataset, labels or scenarios."""
    from drivecap.reports.export import writing as exports
    from drivecap.reports.pages.maps import tile_server

    out = out.expanduser()
    if form is None and out.suffix.lower()[1:] not in exports.FILE_FORMATS:
        raise InputError(
            f"{out} is not a .csv, .parquet, .geojson or .html file; for a folder, add --format, such as mp4."
        )
    form = form or out.suffix.lower()[1:]
    if (by or tiles) and form != "html":
        raise InputError("--by and --tiles are for a page; give --out a name that ends in .html.")
    tile_server(tiles)
    setup = take_setup(options)
    searcher = open_searcher(setup)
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
    facts = searcher.facts()
    chosen: list[Moment]
    if collection is None:
        chosen = found(searcher, facts, **options)
    elif any(value not in (None, "", (), False) for name, value in options.items() if name != "count"):
        raise InputError("Give either a search or --collection, not both.")
    else:
        chosen = saved(facts, collection)
    if not chosen:
        raise InputError("Nothing matches, so nothing was written.")
    failures = exports.export(facts, chosen, out, form, with_paths, by, tiles)
    for failure in failures:
        click.echo(failure, err=True)
    click.echo(f"Wrote {counted(len(chosen) - len(failures), 'moment')} to {out}")
    if failures:
        raise SystemExit(1)
