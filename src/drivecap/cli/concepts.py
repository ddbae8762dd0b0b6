"""`drivecap concepts`: the searches by example that people have saved."""

from typing import Any

import click

from drivecap.cli.setup import configured, library_options, printable


@click.command()
@click.option("--remove", metavar="NAME", help="Delete this concept with its marks.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@library_options
def concepts(remove: str | None, as_json: bool, **options: Any) -> None:
    """List the concepts that `drivecap search --save-concept` has saved."""
    from drivecap.library.contents import contents_of
    from drivecap.library.notes.concepts import remove_concept
    from drivecap.library.opening import open_existing
    from drivecap.library.store import Store
    from drivecap.searching.concepts import concepts as listed

    store = Store(open_existing(configured(**options).library))
    if remove is not None:
        remove_concept(store, remove)
        click.echo(printable(f"Removed the concept '{remove}'."), err=True)
    rows = listed(contents_of(store))
    if as_json:
        click.echo(rows.to_json(orient="records", indent=1))
        return
    for row in rows.itertuples():
        unplaced = f", {row.unplaced} unplaced" if row.unplaced else ""
        line = f"{row.name}  {row.right} right, {row.wrong} wrong{unplaced}  {row.text or row.query}"
        click.echo(printable(line.rstrip()))
    if rows.empty:
        click.echo("The library has no concepts.", err=True)
