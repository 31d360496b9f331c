"""Every turn's text, held in memory by DuckDB, to search and to quote from."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from ray_ser.reporting.turns import COLUMNS, Row
from ray_ser.reporting.watching import PART, Versions, changes
from ray_ser.tables.schemas import table_schemas
from ray_ser.tables.selection import Selection

BATCH_ROWS = 250_000
MAX_TERMS = 12

# DuckDB gets its rows from us. It may open no file, fetch no extension, and spill no transcript to disk.
_SEALED: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
_FOLDED = "strip_accents(lower({}))"
# All but spaces and punctuation: \w would cut a word of Hindi or Thai at each vowel sign.
_WORD = re.compile(r"[^\x00-/:-@\[-`{-¿\u2000-\u206f\u3000-\u3004]+")


class Transcripts:
    def __init__(self, output: str) -> None:
        self._output = output
        self._versions: Versions = {}
        self._last_search: tuple[str, list[str]] | None = None
        self._turn = threading.Lock()
        self._database = duckdb.connect(config=_SEALED)
        schema = table_schemas(())["segments"]
        self._database.register("batch", pa.schema([*map(schema.field, COLUMNS), PART]).empty_table())
        self._database.execute(
            """
            ATTACH ':memory:' AS held (COMPRESS);
            USE held;
            SET enable_external_access = false;
            CREATE TABLE turns AS FROM batch
            """
        )
        self.refresh()

    def refresh(self) -> bool:
        found = changes(self._output, "segments", Selection(COLUMNS), self._versions)
        if not found.stale:
            return False
        with self._turn:
            self._last_search = None
            self._database.execute("DELETE FROM turns WHERE _part IN (SELECT unnest(?))", [found.stale])
            for batch in _batches(found.rows):
                self._database.register("batch", batch)
                self._database.execute("INSERT INTO turns BY NAME SELECT * FROM batch; CHECKPOINT held")
                self._database.unregister("batch")
            self._versions = found.versions
        return True

    def search(self, query: str) -> list[str]:
        """The recordings in which one turn has all of the query's words and quoted phrases."""
        with self._turn:
            # Paging through the results and narrowing them ask the same again.
            if self._last_search is None or self._last_search[0] != query:
                matches, values = self._condition(query)
                found = self._database.execute(
                    f"SELECT DISTINCT recording_id FROM turns WHERE {matches}", values
                )
                self._last_search = query, [row[0] for row in found.fetchall()]
            return self._last_search[1]

    def turns(self, recording_ids: Sequence[str], query: str = "") -> dict[str, list[Row]]:
        """Each recording's turns in order, with `matches` true on those that the query finds."""
        with self._turn:
            matches, values = self._condition(query)
            rows = self._database.sql(
                f"SELECT *, {matches} AS matches FROM turns "
                "WHERE recording_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY start_s",
                params=[*values, list(recording_ids)],
            ).to_arrow_table()
        by_recording = defaultdict(list)
        for row in rows.to_pylist():
            by_recording[row["recording_id"]].append(row)
        return by_recording

    def _condition(self, query: str) -> tuple[str, list[str]]:
        """Letter case, accents and punctuation do not matter. `sue` finds "sued" and not "issue"."""
        [(folded,)] = self._database.execute(f"SELECT {_FOLDED.format('?')}", [query]).fetchall()
        text, terms = _FOLDED.format("text"), search_terms(folded)
        # The plain test is several times as fast, and leaves few turns for the pattern.
        plain = [max(words, key=len) for words in terms]
        patterns = [(r"\b" if words[0][0].isascii() else "") + r"[^\pL\pN]*".join(words) for words in terms]
        tests = [f"contains({text}, ?)"] * len(terms) + [f"regexp_matches({text}, ?)"] * len(terms)
        return " AND ".join(tests) or "false", [*plain, *patterns]


def search_terms(query: str) -> list[list[str]]:
    """The words of each term. A phrase in quotes is one term, as is "can't"."""
    terms = re.findall(r'["“”„][^"“”]*["“”]?|[^\s"“”„]+', query)
    return list(filter(None, map(_WORD.findall, terms)))[:MAX_TERMS]


def _batches(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for rows in parts:
        held.append(rows)
        if sum(map(len, held)) >= BATCH_ROWS:
            yield pa.concat_tables(held, promote_options="permissive")
            held = []
    if held:
        yield pa.concat_tables(held, promote_options="permissive")
