"""Folders, sources or tags side by side, by their incidents and their harsh events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonpath
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, Field

from drivecap.library.contents import Contents
from drivecap.library.folder import Library
from drivecap.library.tags import FOLDER, check_tag
from drivecap.library.uploads import upload_folder
from drivecap.maneuvers.risk import HARSH
from drivecap.reports.stats.exposure import KindRate, Odometer, Span, rate_of
from drivecap.searching.facts.matches import Facts
from drivecap.sources.tabular.headers import snake_case


class GroupRates(BaseModel):
    """How often one group of sources has an incident, and another event with a risk of 0.5 or more."""

    name: str
    sources: int
    source_ids: list[str] = Field(default=[], exclude=True)
    incidents: KindRate
    harsh: KindRate


def group_names(contents: Contents, ids: Iterable[str], by: str | None) -> dict[str, str]:
    """Return each recording's `folder`, `source` or tag. The default is folders if there are several."""
    recordings = {each: contents.recordings[each] for each in ids}
    folders = {each: _folder_of(its.source.path, contents.store.library) for each, its in recordings.items()}
    name = snake_case(by) if by else FOLDER if len(set(folders.values())) > 1 else "source"
    check_tag(name, contents.tags, (FOLDER, "source"))
    if name == "source":
        return {each: its.log_id for each, its in recordings.items()}
    if name != FOLDER:
        return {each: contents.tags[each].get(name, f"(no {name})") for each in recordings}
    # A report holds no more of a path than tells its folders apart.
    above = Path(commonpath([each.parent for each in folders.values()])) if folders else Path()
    return {each: folder.relative_to(above).as_posix() for each, folder in folders.items()}


def _folder_of(path: Path, library: Library) -> Path:
    """Return a source's folder. The random name of an upload's own means nothing to people."""
    upload = upload_folder(path, library)
    return (upload.parent / path.relative_to(upload) if upload else path).parent


def compared(
    facts: Facts,
    events: pd.DataFrame,
    spans_s: dict[int, list[Span]],
    driven: dict[int, Odometer],
    by: str | None,
) -> Iterator[GroupRates]:
    """Yield each group's rates."""
    ids = facts.events.ids
    names = group_names(facts.contents, [ids[source] for source in spans_s], by)
    groups: dict[str, dict[int, list[Span]]] = defaultdict(dict)
    for source, its in spans_s.items():
        groups[names[ids[source]]][source] = its
    is_incident = events["kind"] == "incident"
    incidents, harsh = (
        rows.groupby("source")["time_s"].agg(list).to_dict()
        for rows in (events[is_incident], events[~is_incident & (events["risk"] >= HARSH)])
    )
    for name, its_spans_s in groups.items():
        yield GroupRates(
            name=name,
            sources=len(its_spans_s),
            source_ids=[ids[source] for source in its_spans_s],
            incidents=rate_of(facts, "incident", incidents, its_spans_s, driven),
            # Wherever a swerve can be told, the car's own motion is known.
            harsh=rate_of(facts, "swerve", harsh, its_spans_s, driven).model_copy(update={"kind": "harsh"}),
        )
