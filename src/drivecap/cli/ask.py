"""`drivecap ask`: a VLM's answer about a stretch of one video or log."""

import sys
from typing import Any

import click

from drivecap.cli.setup import configured, settings_options
from drivecap.errors import InputError


@click.command()
@click.argument("video")
@click.argument("question")
@click.option("--start", type=float, metavar="S", help="Default: the beginning.")
@click.option("--end", type=float, metavar="S", help="Default: the end.")
@click.option("--camera", metavar="NAME", help="The one that a search result names. Default: clips.camera.")
@click.option("--vlm", metavar="NAME", help="Such as qwen3_vl. Default: ask.vlm.")
@click.option("--chat", is_flag=True, help="Then read further questions from standard input.")
@settings_options
def ask(
    video: str,
    question: str,
    start: float | None,
    end: float | None,
    camera: str | None,
    vlm: str | None,
    chat: bool,
    **options: Any,
) -> None:
    """Answer QUESTION about VIDEO, which may also be a log. Its events are given as facts."""
    from drivecap import asking
    from drivecap.clips.windows import camera_view
    from drivecap.index.cameras import scene_camera
    from drivecap.maneuvers import user_wordings
    from drivecap.maneuvers.windows import events_during
    from drivecap.models.vlm import load_vlm
    from drivecap.perception.perceiver import Perceiver
    from drivecap.query.event_sentence import sentence
    from drivecap.remote.bucket import is_remote
    from drivecap.remote.mirror import one_scene
    from drivecap.sources import find_sources

    asking.check_question(question)
    settings = (setup := configured(**options)).parameters
    vlm_settings = settings.models.vlm(vlm or settings.ask.vlm)
    name = scene_camera(camera or settings.clips.camera)
    scene = click.get_current_context().with_resource(one_scene(video, name, settings.ros))
    if camera and scene.footage and name not in scene.footage:
        raise InputError(f"{video} has no camera {camera}, only {', '.join(scene.footage)}.")
    stretch = asking.stretch_within(scene.duration_s, start, end)
    stored_as = None if is_remote(video) else find_sources(video, settings.ros)[0]
    scene = Perceiver(settings.perception).perceived(scene, stored_as, stretch)
    events = events_during(scene, settings.detection.model_copy(update={"viewpoint": None}), *stretch)
    seen = asking.road_users_told(scene.perception.boxes, stretch) if scene.perception else ""
    facts = [(e["time_s"], sentence(e, user_wordings(settings.detection))) for e in events.to_dict("records")]
    footage = camera_view(scene, name)[0]
    model = load_vlm(vlm_settings, setup.api_key)
    earlier: list[tuple[str, str]] = []
    while question.strip():
        answer = ""
        for piece in asking.ask(
            model, footage, stretch, facts, not scene.footage, earlier, question, settings.ask, seen
        ):
            piece = "".join(c for c in piece if c.isprintable() or c == "\n")
            click.echo(piece if answer else piece.lstrip(), nl=False)
            answer += piece
        click.echo()
        earlier.append((question, answer.strip()))
        if chat:
            click.echo("> ", nl=False, err=True)
        question = sys.stdin.readline() if chat else ""
