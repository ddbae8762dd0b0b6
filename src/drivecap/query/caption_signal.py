"""Hits from the captions' words, by BM25."""

import json
import re
from collections.abc import Collection
from sqlite3 import Connection

from drivecap.query.filters import Filters
from drivecap.query.hits import CAPTION, Hit
from drivecap.query.words import content_words

# Only some sources have captions, and a small VLM errs, so words count for less than pixels.
_WEIGHT = 0.5


def caption_hits(
    sql: Connection, text: str, filters: Filters, sources: Collection[str] | None, count: int
) -> list[Hit]:
    if not (words := content_words(text)):
        return []
    rows = sql.execute(
        """SELECT c.*, -rank AS score, highlight(caption_words, 0, char(2), char(3)) AS marked
        FROM caption_words JOIN captions c ON c.id = caption_words.rowid
        WHERE caption_words MATCH :words AND end_s > coalesce(:from_s, -1) AND start_s < coalesce(:to_s, 1e12)
            AND (:sources IS NULL OR source_id IN (SELECT value FROM json_each(:sources)))
            AND NOT EXISTS (
                SELECT 1 FROM judged_events e WHERE e.source_id = c.source_id
                    AND e.time_s BETWEEN c.start_s AND c.end_s AND e.verdict = 'rejected'
            )
        ORDER BY rank LIMIT :count""",
        {
            "words": " OR ".join(f'"{word}"' for word in words),
            "sources": None if sources is None else json.dumps(list(sources)),
            "from_s": filters.from_s,
            "to_s": filters.to_s,
            "count": count,
        },
    ).fetchall()
    hits = []
    for row in rows:
        found = content_words(" ".join(re.findall("\x02(.*?)\x03", row["marked"])))
        # BM25 ranks captions among themselves, but cannot say that the best lacks half of the query.
        strength = _WEIGHT * row["score"] / rows[0]["score"] * min(1, len(found) / len(words)) ** 2
        middle_s, reason = (row["start_s"] + row["end_s"]) / 2, f"The caption has: {', '.join(found)}"
        hits.append(Hit(CAPTION, row["source_id"], row["start_s"], row["end_s"], middle_s, strength, reason))
    return hits
