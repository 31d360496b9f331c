from pathlib import Path

import pyarrow.parquet as pq

from ray_ser.conversation.metrics import measure
from ray_ser.inputs.recording import Recording
from ray_ser.records import AudioInfo, Segment, Verdict, Word
from ray_ser.scoring.call import CallResult
from ray_ser.tables.rows import RowFormat
from ray_ser.tables.stored_segments import stored_segments

RELEASED = Path(__file__).parents[1] / "released/0.2.0/output/segments"


def test_segments_come_back_as_they_were_stored():
    verdict = Verdict("angry", 0.75, {"angry": 0.75, "neutral": 0.25}, {"angry": 1.0, "neutral": 2.0}, True)
    words = (Word("Never", 0.0, 0.5, 0.9), Word("again.", 0.5, 1.0, 0.8))
    segments = (
        Segment(0, "customer", 0.0, 1.0, "speech", None, -20.0, words, verdict, 2, 0.9, ("complaint",)),
        Segment(1, "agent", 1.0, 2.0, "vocal", "laugh", words=None),
    )
    info = AudioInfo(2.0, 2, 8000, "pcm_mulaw", (0, 1))
    result = CallResult(info, segments, measure(segments[1:], info))
    row_format = RowFormat("model", "settings", ("angry", "neutral", "of-another-model"), {})
    rows = row_format.tabulate([(Recording("a.wav", "", 0), "", result)])["segments"]
    assert tuple(stored_segments(rows.to_pylist())) == segments


def test_the_channel_stands_in_for_the_speaker_in_released_rows():
    segments = stored_segments(pq.read_table(RELEASED).to_pylist())
    assert {(one.channel, one.speaker) for one in segments} == {(0, 0), (1, 1)}
