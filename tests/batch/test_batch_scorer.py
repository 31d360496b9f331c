import numpy as np
import pyarrow as pa
import pytest

import ray_ser
from ray_ser.scoring import scorer
from tests.voices import CALL


@pytest.fixture(scope="module")
def score_batch():
    return ray_ser.BatchScorer(options=ray_ser.ScoreOptions(asr="none"))


def test_columns_are_kept_and_errors_reported(score_batch):
    batch = {"path": np.array([str(CALL), "b.wav"]), "bytes": np.array([CALL.read_bytes(), b""], object)}
    good, bad = score_batch(batch).to_pylist()
    assert (good["path"], good["error"], len(good["segments"])) == (str(CALL), None, 8)
    assert good["segments"][0]["emotion"] and good["segments"][0]["text"] is None
    assert bad["error"].startswith("empty") and bad["segments"] is None
    assert pa.types.is_list(score_batch(pa.table(batch)[:0]).schema.field("segments").type)


def test_a_fault_in_scoring_costs_one_row_and_quotes_nothing(score_batch, monkeypatch):
    conclude = scorer.conclude
    monkeypatch.setattr(
        scorer,
        "conclude",
        lambda heard, *rest: int("secret") if heard.info.truncated else conclude(heard, *rest),
    )
    bad, good = score_batch({"bytes": [CALL.read_bytes()[:90_000], CALL.read_bytes()]}).to_pylist()
    assert bad["error"].startswith("scoring_failed") and "secret" not in bad["error"]
    assert good["error"] is None and len(good["segments"]) == 8
