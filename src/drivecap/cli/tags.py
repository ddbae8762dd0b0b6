"""`drivecap tags`: each source's vehicle, driver or any other tag."""

from pathlib import Path
from typing import Any

import click

from drivecap.cli.setup import configured, library_options, printable
from drivecap.counting import counted


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@library_options
def tags(file: Path | None, **options: Any) -> None:
    """List the sources' tags. FILE, a table with a source and a column for each tag, replaces them."""
    from drivecap.library.opening import open_existing
    from drivecap.library.store import Store
    from drivecap.library.tags import in_words, read_tags, save_tags, tags_by_recording, unused_rows

    store = Store(open_existing(configured(**options).library))
    if file:
        save_tags(store, read_tags(file.expanduser()))
    for recording_id, its in tags_by_recording(store).items():
        click.echo(printable(f"{store.recording(recording_id).log_id}  {in_words(its) or 'no tags'}"))
    if unused := unused_rows(store):
        said = f"No source fits {counted(len(unused), 'row')} yet: {', '.join(unused[:5])}"
        click.echo(printable(said + (", ..." if unused[5:] else ".")), err=True)
