"""`drivecap ask`: an answer about a stretch of one video or log."""

import json
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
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
@click.option("--json", "as_json", is_flag=True, help="Print each answer as JSON, with its moments.")
@settings_options
def ask(
    video: str,
    question: str,
    start: float | None,
    end: float | None,
    camera: str | None,
    vlm: str | None,
    chat: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Answer QUESTION about VIDEO, or a log: from its facts, or by a VLM if it is about looks."""
    from drivecap.library.observations import Perceiver
    from drivecap.models.vlm import load_vlm
    from drivecap.searching.asking import answering
    from drivecap.searching.asking.frames import stretch_within
    from drivecap.searching.asking.lone_source import subject_of
    from drivecap.searching.asking.questions import check_question
    from drivecap.searching.index.cameras import scene_camera
    from drivecap.sources.s3.bucket import is_remote
    from drivecap.sources.s3.mirror import one_scene

    check_question(question)
    settings = (setup := configured(**options)).parameters
    vlm_settings = settings.models.vlm(vlm or settings.ask.vlm)
    model = cache(partial(load_vlm, vlm_settings, setup.api_key))
    name = scene_camera(camera or settings.clips.camera)
    context = click.get_current_context()
    source, scene = context.with_resource(one_scene(video, name, settings.ros))
    if camera and scene.footage and name not in scene.footage:
        raise InputError(f"{video} has no camera {camera}, only {', '.join(scene.footage)}.")
    stretch_s = stretch_within(scene.duration_s, start, end)
    scene = Perceiver(settings.perception).perceived(scene, None if is_remote(video) else source, stretch_s)
    scratch = Path(context.with_resource(TemporaryDirectory(prefix="drivecap-")))
    subject = subject_of(source, scene, stretch_s, name, settings.detection, scratch)
    subject = replace(subject, encoder=settings.captioning.appearance_encoder)
    earlier: list[tuple[str, str]] = []
    while question.strip():
        answer = answering.ask(subject, question, earlier, model, settings.ask.for_model(vlm_settings))
        words = ""
        for piece in answer.pieces:
            words += piece
            if not as_json:
                click.echo("".join(filter(str.isprintable, piece)), nl=False)
        click.echo(json.dumps({"answer": words} | answer.details()) if as_json else "")
        earlier.append((question.strip(), words))
        if chat:
            click.echo("> ", nl=False, err=True)
        question = sys.stdin.readline() if chat else ""
