"""Hits from the captions' words, by BM25."""

import json
import re
from collections.abc import Collection
from itertools import islice
from sqlite3 import Connection, Row

from drivecap.library.contents import Contents
from drivecap.searching.candidates import CAPTION, Hit
from drivecap.searching.filters import Filters

# Only some sources have captions, and a small VLM errs, so words count for less than pixels.
_WEIGHT = 0.5
_MOST_CAPTIONS = 1000
_FILLER = re.compile(
    "an?|the|of|in|on|at|to|from|by|with|and|or|is|are|was|that|who|its?|s|as|for|into|out|off|then|there|where"
    "|when|while|some|another|other|any|find|show|me|us|our|my|we|clips?|video|moment"
)


def content_words(text: str) -> list[str]:
    """Return a text's distinct words in lower case, without those that carry no meaning."""
    return [
        word for word in dict.fromkeys(re.findall(r"[^\W_]+", text.lower())) if not _FILLER.fullmatch(word)
    ]


def caption_hits(
    sql: Connection,
    contents: Contents,
    text: str,
    filters: Filters,
    recording_ids: Collection[str] | None,
) -> list[Hit]:
    """Return the clips whose captions best match `text`, of those that the library still bears out."""
    if not (words := content_words(text)):
        return []
    matches = sql.execute(
        """SELECT *, -rank AS score, highlight(captions, 0, char(2), char(3)) AS marked FROM captions
        WHERE captions MATCH :words AND end_s > coalesce(:from_s, -1) AND start_s < coalesce(:to_s, 1e12)
            AND (:ids IS NULL OR recording_id IN (SELECT value FROM json_each(:ids)))
        ORDER BY rank""",
        {
            "words": " OR ".join(f'"{word}"' for word in words),
            "ids": None if recording_ids is None else json.dumps(list(recording_ids)),
            "from_s": filters.from_s,
            "to_s": filters.to_s,
        },
    )

    def is_current(row: Row) -> bool:
        captions = contents.best_captions(row["recording_id"])
        return any(each["start_s"] == row["start_s"] and each["text"] == row["text"] for each in captions)

    rows = list(islice(filter(is_current, matches), _MOST_CAPTIONS))
    matches.close()
    hits = []
    for row in rows:
        found = content_words(" ".join(re.findall("\x02(.*?)\x03", row["marked"])))
        # BM25 ranks captions among themselves, but cannot say that the best lacks half of the query.
        strength = _WEIGHT * row["score"] / rows[0]["score"] * min(1, len(found) / len(words)) ** 2
        middle_s = (row["start_s"] + row["end_s"]) / 2
        reason = f"The caption has: {', '.join(found)}"
        hits.append(
            Hit(CAPTION, row["recording_id"], row["start_s"], row["end_s"], middle_s, strength, reason)
        )
    return hits
