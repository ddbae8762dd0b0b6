"""`drivecap stats`: counts, rates and distributions."""

from pathlib import Path
from typing import Any

import click

from drivecap.cli.searching import exact_query_options, found, open_searcher, page_options, take_setup
from drivecap.cli.setup import library_options, printable
from drivecap.errors import InputError


@click.command()
@exact_query_options
@page_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE.html", help="Write a page with a map and plots."
)
@library_options
def stats(by: str | None, tiles: str | None, as_json: bool, out: Path | None, **options: Any) -> None:
    """Count the library's events, or those of a search. With one --source, the page is its trip report."""
    from drivecap.files import staged
    from drivecap.library.outputs import check_output_file, writing_to
    from drivecap.reports.pages.maps import tile_server
    from drivecap.reports.stats.summary import statistics
    from drivecap.reports.stats.tables import headline, tables
    from drivecap.searching.filters import OF_FOOTAGE, Filters

    if options["count"] or options["similar"] or options["images"]:
        raise InputError("Statistics are of all exact matches, so -k, --similar and --image do not apply.")
    if options["like"] or options["unlike"] or options["concept"] is not None:
        raise InputError("Statistics are of exact matches, so --like, --unlike and --concept do not apply.")
    if options["sort"] == "unusual":
        raise InputError("Statistics have no order, so --sort unusual does not apply.")
    if tile_server(tiles) and not out:
        raise InputError("--tiles is for a page; add --out FILE.html.")
    if out:
        if (out := out.expanduser()).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out} must end in .html.")
        check_output_file(out)
    searcher = open_searcher(take_setup(options))
    footage = Filters.parse({name: options[name] for name in OF_FOOTAGE})
    asked = (value for name, value in options.items() if name not in (*OF_FOOTAGE, "similar"))
    facts = searcher.facts()
    results = (
        found(searcher, facts, **options) if any(value not in (None, "", ()) for value in asked) else None
    )
    figures = statistics(facts, footage, results, by)
    for caveat in figures.caveats if results is None else ():
        click.echo(printable(caveat), err=True)
    if out:
        from drivecap.reports.pages.stats_page import render_stats

        page = render_stats(facts, footage, results, by, tiles)
        with writing_to(out), staged(out) as scratch:
            scratch.write_text(page, encoding="utf-8")
        click.echo(f"The page is at {out}", err=as_json)
    if as_json:
        click.echo(figures.model_dump_json(indent=1))
    elif not out:
        click.echo(headline(figures))
        for title, rows in tables(figures).items():
            click.echo(f"\n{title}")
            click.echo(rows.map(lambda cell: printable(str(cell))).to_string(index=False))
