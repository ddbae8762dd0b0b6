"""`drivecap locate`: where a street-level picture was taken."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.setup import configured, library_options, printable
from drivecap.errors import InputError

if TYPE_CHECKING:
    from drivecap.geolocalization.locating import TileRanking


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@click.option(
    "--gallery", type=click.Path(path_type=Path), metavar="PATH", help="Aerial tiles: a folder or a CSV."
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@library_options
def locate(image: Path, gallery: Path | None, as_json: bool, **options: Any) -> None:
    """Rank the gallery's aerial tiles for IMAGE, and say where the two views agree and differ."""
    from drivecap.geolocalization import locating
    from drivecap.geolocalization.features import PlaceFeatures
    from drivecap.library.opening import open_or_start
    from drivecap.models.vlm import load_vlm
    from drivecap.parameters import place_questions
    from drivecap.sources.decoding.images import read_photo
    from drivecap.sources.discovery import source_root

    setup = configured(**options)
    image = source_root(image)
    settings = setup.parameters.geolocalization
    if not (gallery or settings.gallery):
        raise InputError("Give the aerial tiles as --gallery PATH.")
    read_photo(image, image.name)
    tiles = locating.read_gallery(gallery or settings.gallery, settings)
    questions = place_questions(settings)
    load = partial(load_vlm, api_key=setup.api_key)
    features = PlaceFeatures(open_or_start(setup.library), settings, setup.parameters.models, questions, load)
    location = locating.locate(image, tiles, features)
    if as_json:
        click.echo(json.dumps([each.model_dump(exclude_none=True) for each in location.candidates], indent=1))
    else:
        _show(location)
    if location.unreadable:
        raise SystemExit(1)


def _show(location: "TileRanking") -> None:
    for rank, each in enumerate(location.candidates, 1):
        where = "" if each.latitude is None else f"  {each.latitude:.6f}, {each.longitude:.6f}"
        differences = "; ".join(f"{c.question} {c.ground} / {c.aerial}" for c in each.differ[:3])
        click.echo(printable(f"{rank:2}. {each.aerial}  {each.score:.3f}{where}"))
        click.echo(
            printable(f"    {len(each.agree)} answers agree and {len(each.differ)} differ. {differences}")
        )
    if not location.reranked:
        click.echo(
            "Ranked by picture similarity alone: the library has no reranker that won on this gallery.",
            err=True,
        )
