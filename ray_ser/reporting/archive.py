"""The calls of an OUTPUT, held in memory to be filtered, searched and summed up."""

import functools
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ray_ser.reporting.categories import category_columns
from ray_ser.reporting.filters import Filters, group_names
from ray_ser.reporting.transcripts import Transcripts
from ray_ser.reporting.turns import Row
from ray_ser.reporting.watching import PART, Versions, changes
from ray_ser.tables.schemas import SHARE_PREFIX, carried_columns, table_schemas
from ray_ser.tables.selection import EVERYTHING


class Calls:
    """The `recordings` table at one moment, worst call first."""

    def __init__(self, rows: pa.Table) -> None:
        frame = rows.to_pandas(ignore_metadata=True).sort_values("_part")
        frame = frame.drop_duplicates("recording_id", keep="last")
        self.frame = frame.sort_values(["escalation", "source"], ascending=[False, True], ignore_index=True)
        self.carried = carried_columns(frame.columns.drop("_part"))

    @functools.cached_property
    def categories(self) -> list[str]:
        return category_columns(self.frame[self.carried])

    @functools.cached_property
    def values(self) -> dict[str, list[str]]:
        """Of each category, and of `language` if any is known."""
        names = [*self.categories, *["language"] * bool(self.frame["language"].notna().any())]
        return {name: sorted(group_names(self.frame[name]).unique(), key=str.lower) for name in names}

    @functools.cached_property
    def emotions(self) -> list[str]:
        """The model's labels."""
        shares = (name for name in self.frame.columns if name.startswith(SHARE_PREFIX))
        return sorted(
            {name.removeprefix(SHARE_PREFIX) for name in shares} | {*self.frame["emotion"].dropna()}
        )

    @functools.cached_property
    def reasons(self) -> list[str]:
        """The commonest first."""
        return self.frame["reasons"].explode().value_counts().index.tolist()


class Archive:
    def __init__(self, output: str) -> None:
        self.output = output
        self._versions: Versions = {}
        self._rows = table_schemas(())["recordings"].append(PART).empty_table()
        self._transcripts: Transcripts | None = None
        self.refresh()

    @property
    def transcripts(self) -> Transcripts:
        """Read on first use, since most summaries and reports search nothing."""
        if self._transcripts is None:
            self._transcripts = Transcripts(self.output)
        return self._transcripts

    def refresh(self) -> bool:
        """Take in what `score` and `forget` have done since, and say whether that is anything."""
        found = changes(self.output, "recordings", EVERYTHING, self._versions)
        if found.stale or not self._versions:
            kept = self._rows.filter(~pc.field("_part").isin(pa.array(found.stale, PART.type)))
            rows = pa.concat_tables([kept, *found.rows], promote_options="permissive")
            self._rows = rows.combine_chunks()
            self.calls, self._versions = Calls(self._rows), found.versions
        return bool(self._transcripts and self._transcripts.refresh()) or bool(found.stale)

    def select(self, filters: Filters) -> pd.DataFrame:
        """The calls that pass, worst first, with `recorded_at` in the filters' time zone."""
        calls = filters.apply(self.calls.frame)
        if search := filters.search.strip():
            is_named = calls["source"].str.endswith(f"/{search}") | (calls["source"] == search)
            calls = calls[is_named | calls["recording_id"].isin([search, *self.transcripts.search(search)])]
        return calls


def records(calls: pd.DataFrame) -> list[Row]:
    """With None for a missing value and a list for a list, which a template can test."""
    rows: list[dict[str, Any]] = calls.astype(object).where(calls.notna(), None).to_dict("records")
    lists = ("reasons", "warnings")
    return [row | {name: [] if row[name] is None else list(row[name]) for name in lists} for row in rows]
