"""Everything that a release stored still opens whole."""

import json
import shutil
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import ray_ser
from ray_ser.batch.factory import ModelFactory
from ray_ser.batch.nightly import run_night
from ray_ser.datasets.labelled import list_example_shards, read_examples
from ray_ser.reporting.report import write_report
from ray_ser.reporting.show import show_call
from ray_ser.storage.filesystem import read_bytes, resolve, write_bytes
from ray_ser.tables.forget import forget
from ray_ser.training.evaluate import evaluate_model
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from tests.archive import names, read_tables, score_inline
from tests.voices import CALL, write_corpus

STORED = Path(__file__).with_name("0.2.0")
CALLS = "s3://released-calls"
OPTIONS = ray_ser.ScoreOptions(customer_channel="left")


def unpack(name, folder):
    zipfile.ZipFile(STORED / "models" / f"{name}.zip").extractall(folder / name)
    return str(folder / name)


@pytest.fixture
def output(tmp_path):
    return str(shutil.copytree(STORED / "output", tmp_path / "output"))


def assert_rows_kept(output, without=()):
    after = read_tables(output)
    for table, rows in read_tables(STORED / "output").items():
        rows = rows[~rows.source.isin(without)].reset_index(drop=True)
        kept = after[table][after[table].source.isin(rows.source)].reset_index(drop=True)
        pd.testing.assert_frame_equal(kept[rows.columns], rows)


# Each CPU rounds the pretrained encoders in its own way. The CNNs have none. Rounding also decides a tie
# in how Whisper writes the card number, which moves that turn by 0.054 in `default`.
@pytest.mark.parametrize(
    ("name", "rounding"),
    [("default", 0.07), ("reconstruction", 0.05), ("two-stage", 5e-4), ("cnn-blstm", 5e-4)],
)
def test_a_model_scores_as_it_did(name, rounding, tmp_path):
    segments = ray_ser.Scorer(unpack(name, tmp_path), OPTIONS).score(CALL).segments
    expected = json.loads((STORED / "verdicts.json").read_text())[name]
    for segment, then in zip((one for one in segments if one.verdict), expected, strict=True):
        assert (segment.start_s, segment.kind) == (pytest.approx(then["start_s"]), then["kind"])
        assert segment.verdict.probabilities == pytest.approx(then["probabilities"], abs=rounding)


def test_the_next_night_adds_to_an_output_and_scores_nothing_twice(output, s3_endpoint, tmp_path):
    filesystem, bucket = resolve(CALLS)
    filesystem.call_s3("create_bucket", Bucket=bucket)
    for name in ("2026/03/08/b.wav", "2026/03/09/a.wav", "2026/03/10/new.wav", "older/c.wav"):
        write_bytes(f"{CALLS}/{name}", CALL.read_bytes())
    write_bytes(f"{CALLS}/2026/03/09/empty.wav", b"")
    manifest = b"path,customer_channel,recorded_at,queue\nolder/c.wav,right,2025-11-02T09:30Z,Billing\n"
    write_bytes(f"{CALLS}/calls.csv", manifest)
    factory = ModelFactory.describe(unpack("default", tmp_path), OPTIONS)

    summary, location = run_night(
        CALLS + "/{YYYY}/{MM}/{DD}",
        output,
        date(2026, 3, 10),
        3,
        lambda days: score_inline(days, output, factory),
    )
    assert (summary.scored, summary.already_scored, summary.failed + summary.already_failed) == (1, 2, 1)
    night = json.loads(read_bytes(location))
    [first_night] = (json.loads(path.read_text()) for path in (STORED / "output/runs").iterdir())
    assert night["origin"] == first_night["origin"]
    assert night["recon_error"]["baseline"] == pytest.approx(first_night["recon_error"]["mean"])
    assert score_inline(f"{CALLS}/calls.csv", output, factory).already_scored == 1

    assert_rows_kept(output)
    segments = read_tables(output)["segments"]
    assert names(segments[segments.speaker.notna()]) == ["new.wav"]
    write_report(output, str(tmp_path / "report.html"))
    assert all(name in (tmp_path / "report.html").read_text() for name in ("new.wav", "c.wav"))


def test_an_output_is_reported_on_as_it_stands(output, tmp_path):
    write_report(output, str(tmp_path / "report.html"), by=["queue"])
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("a.wav", "Billing", "check my balance", "empty.wav"))
    assert "check my balance" in show_call(output, "b.wav")


def test_a_recording_is_forgotten_and_no_other(output):
    gone = f"{CALLS}/2026/03/09/a.wav"
    assert forget(output, [gone]).recordings == 1
    assert all(
        names(read_tables(output)[table]) == ["b.wav", "c.wav"] for table in ("segments", "recordings")
    )
    assert_rows_kept(output, without=[gone])


def test_a_labels_sheet_is_read_once_it_is_filled_in(tmp_path):
    sheet = shutil.copytree(STORED / "labels", tmp_path / "labels") / "labels.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b'.wav","",', b'.wav","sad",'))
    examples = [example for shard in list_example_shards([str(sheet)]) for example in read_examples(shard)]
    assert [example.label for example in examples] == ["sad"] * 4
    assert all(len(example.waveform) > 16_000 and example.speaker.startswith("call-") for example in examples)


def test_an_evaluation_keeps_every_key_of_metrics_json(tmp_path):
    def keys(document):
        nested = (
            f"{key}/{inner}"
            for key, value in document.items()
            if isinstance(value, dict)
            for inner in keys(value)
        )
        return {*document, *nested}

    corpus, model = write_corpus(tmp_path / "corpus", takes=1), unpack("default", tmp_path)
    evaluate_model([corpus], str(tmp_path), model, TrainOptions(asr="none"), Runner(str(tmp_path / "cache")))
    then, now = (json.loads((folder / "metrics.json").read_text()) for folder in (STORED, tmp_path))
    assert keys(then) <= keys(now)
    assert (now["format_version"], now["model_id"]) == (then["format_version"], then["model_id"])
