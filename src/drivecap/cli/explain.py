"""`drivecap explain`: what the car will do, and why."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import click

from drivecap.cli.setup import configured, library_options
from drivecap.errors import InputError

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("log", required=False)
@click.option("--at", "time_s", type=float, metavar="SECONDS", help="The moment of LOG.")
@click.option(
    "--plan", type=_PATH, metavar="FILE", help="A planner's CSV or JSON. Default: the log's next seconds."
)
@click.option("--image", type=_PATH, metavar="FILE", help="The front camera's picture, in place of LOG.")
@click.option("--calibration", type=_PATH, metavar="FILE", help="That camera's table.")
@click.option("--overlay", type=_PATH, metavar="FILE", help="Draw the plan on the frame, as .png or .jpg.")
@click.option("--json", "as_json", is_flag=True)
@library_options
def explain(
    log: str | None,
    time_s: float | None,
    plan: Path | None,
    image: Path | None,
    calibration: Path | None,
    overlay: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Say what the car will do at a moment of LOG, or under a planner's plan, and why."""
    from drivecap.explanation.explainer import Explainer
    from drivecap.explanation.overlay_file import OVERLAY_SUFFIXES, is_overlay, save_overlay
    from drivecap.explanation.pictures import SIDE_PX, checked_view
    from drivecap.explanation.plans import read_front_camera, read_plan
    from drivecap.explanation.reviewed import as_stored
    from drivecap.library.outputs import check_output_file, source_files, writing_to
    from drivecap.scene.scene import FRONT
    from drivecap.sources.decoding.images import read_photo
    from drivecap.sources.s3.mirror import one_scene

    setup = configured(**options)
    if overlay:
        overlay = overlay.expanduser()
        if overlay.suffix.lower() not in OVERLAY_SUFFIXES:
            raise InputError(f"The overlay {overlay} must end in .png or .jpg.")
        files = filter(None, (image, plan, calibration))
        inputs = chain(files, setup.parameters.input_files(), source_files(log) if log else ())
        check_output_file(overlay, inputs, is_overlay)
    explainer = Explainer(setup.library, setup.parameters.explanation, setup.parameters.detection)
    given = read_plan(plan) if plan else None
    camera = read_front_camera(calibration) if calibration else None
    if log and time_s is not None and not image:
        with one_scene(log, FRONT, setup.parameters.ros) as (source, scene):
            known, event_filter = as_stored(source, scene, setup.library)
            answer = explainer.of_scene(known, time_s, given, camera, event_filter)
    elif image and given and camera and not log:
        picture = read_photo(image, image.name, SIDE_PX)
        answer = explainer.of_picture(checked_view(picture, picture, camera), given)
    else:
        raise InputError("Give LOG with --at SECONDS, or all of --plan, --image and --calibration.")
    if overlay:
        with writing_to(overlay):
            save_overlay(answer.overlay, overlay)
    if as_json:
        click.echo(json.dumps(answer.as_json(), indent=1))
    else:
        click.echo(f"{answer.action}\n{answer.justification}")
        click.echo(
            answer.note + (f" The frame is {answer.origin}." if answer.origin != "real" else ""), err=True
        )
