"""`drivecap labels`: the labels, saved stretches and marks that people have made."""

import json
from typing import Any

import click

from drivecap.cli.setup import configured, library_options, printable


@click.command()
@click.option("--unplaced", is_flag=True, help="List only those that no recording of the library fits now.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object with labels, saved and marks.")
@library_options
def labels(unplaced: bool, as_json: bool, **options: Any) -> None:
    """List the library's labels, its saved stretches and its concepts' marks."""
    from drivecap.library.notes import read_notes
    from drivecap.library.opening import open_existing
    from drivecap.library.store import Store

    notes = read_notes(Store(open_existing(configured(**options).library)))
    verdicts, saved, marks = (
        (rows[~rows["placed"]] if unplaced else rows).to_dict("records")
        for rows in (notes.labels, notes.saved, notes.marks)
    )
    if as_json:
        click.echo(json.dumps({"labels": verdicts, "saved": saved, "marks": marks}, indent=1))
        return
    for label in verdicts:
        actor = label["track_id"] and f"by {label['track_id']}"
        place = label["marking"] and f'at "{label["marking"]}"'
        event = " ".join(filter(None, (label["kind"], label["side"], actor, place)))
        _show(label, f"{label['time_s']:.1f} s  {label['verdict']} {event}")
    for stretch in saved:
        _show(stretch, f"{stretch['start_s']:.1f}-{stretch['end_s']:.1f} s  saved in {stretch['collection']}")
    for mark in marks:
        verdict = "right" if mark["is_right"] else "wrong"
        _show(mark, f"{mark['start_s']:.1f}-{mark['end_s']:.1f} s  {verdict} for {mark['concept']}")
    if not (verdicts or saved or marks):
        click.echo(
            "Every note has its place." if unplaced else "The library has no labels or saved stretches.",
            err=True,
        )


def _show(note: dict[str, Any], what: str) -> None:
    click.echo(
        printable(f"{note['log_id'] or 'unnamed source'}  {what}{'' if note['placed'] else '  (unplaced)'}")
    )
