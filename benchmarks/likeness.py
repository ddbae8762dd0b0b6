"""The fit of the weights by which a search decides that footage shows a description."""

from pathlib import Path
from typing import Any

import click
import pandas as pd
from sklearn.linear_model import LogisticRegression

from drivecap.cli.searching import open_searcher
from drivecap.cli.setup import configured, library_options
from drivecap.errors import InputError
from drivecap.searching.engine import Searcher
from drivecap.searching.parser.parse import parse_text
from drivecap.searching.query.picturing import picturing
from drivecap.searching.ranking.likeness import WEIGHTS
from drivecap.searching.ranking.vector_search import VectorSearch
from drivecap.searching.results import Search

_SOURCES_PER_QUERY = 8


def best_places(searcher: Searcher, path: Path) -> pd.DataFrame:
    """Return the evidence of each query's best sources, among the sources that the file's folders hold."""
    queries = pd.read_csv(path, dtype=str, keep_default_na=False)
    recordings = searcher.store.recordings()
    folders = {
        each.source.path.parent for each in recordings.values() if each.log_id in set(queries["source"])
    }
    chosen = {each.id for each in recordings.values() if each.source.path.parent in folders or not folders}
    vectors, parts = VectorSearch(searcher.pictures, searcher.facts(), Search()), []
    for text, rows in queries.groupby("query"):
        try:
            pictured = picturing(parse_text(text).query)
        except InputError:
            continue
        places = vectors.weighed(pictured.sentence or text, chosen, pictured.parts)
        best = places.sort_values("strength", ascending=False).drop_duplicates("recording_id")
        is_right = [recordings[each].log_id in set(rows["source"]) for each in best["recording_id"]]
        best = best[list(WEIGHTS)].assign(query=text, is_right=is_right)
        parts.append(best.head(_SOURCES_PER_QUERY))
    return pd.concat(parts, ignore_index=True)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@library_options
def main(files: tuple[Path, ...], **options: Any) -> None:
    """Print WEIGHTS for the library's sources and FILES, which are CSVs of query and source."""
    searcher = open_searcher(configured(**options))
    rows = pd.concat([best_places(searcher, path) for path in files], ignore_index=True)
    model = LogisticRegression().fit(rows[list(WEIGHTS)], rows["is_right"])
    click.echo(dict(zip(WEIGHTS, model.coef_[0].round(2).tolist(), strict=True)))
