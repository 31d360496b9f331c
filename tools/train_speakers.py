"""Trains both shipped speaker models, in 15 minutes on one core: python tools/train_speakers.py CORPORA

The judge of merges must see how the network errs on new voices. So the network first learns without some,
the judge is fitted on calls made of those, and only then does the network learn from them all.
"""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
from speaker_calls import Calls
from speaker_corpora import Voices, corpus_of, read_voices
from speaker_lessons import Lessons
from speaker_merges import Example, fit_sameness

from ray_ser.audio.arrays import from_array
from ray_ser.audio.segmenter import find_spans
from ray_ser.audio.voice import VoiceDetector
from ray_ser.records import SAMPLE_RATE
from ray_ser.speakers import prints, sameness
from ray_ser.speakers.network import SpeakerNetwork

FIRST_STEPS, SECOND_STEPS = 1600, 3500
CALLS = {"emodb": 450, "cremad": 400, "librispeech": 450}
"""Every sixth is one side of a call, and the rest are mixes."""


def is_held_out(name: str) -> bool:
    """All of EmoDB, since a new studio and language are harder than a new voice."""
    return corpus_of(name) == "emodb" or zlib.crc32(name.encode()) % 4 == 0


def examples(voices: Voices, network: SpeakerNetwork) -> Iterator[Example]:
    calls, detector = Calls(voices, np.random.default_rng(0)), VoiceDetector()
    for call in (calls.draw(corpus, n % 6 > 0) for corpus, count in CALLS.items() for n in range(count)):
        spans = find_spans(from_array(call.waveform, SAMPLE_RATE), 0, detector)
        if not (speech := [span for span in spans if span.heard_speech]):
            continue
        found = prints.voice_prints((call.waveform[span.start : span.stop] for span in speech), network)
        middles = np.concatenate(
            [
                span.start + prints.SLICE_SAMPLES * (np.arange(slices) + 0.5)
                for span, slices in zip(speech, found.extents[1], strict=True)
            ]
        )
        truth = np.zeros((len(middles), 3), bool)
        for start, stop, who in call.turns:
            truth[(start <= middles) & (middles < stop), who] = True
        yield Example(found, call.mixed, truth)


def main(corpora: Path) -> None:
    voices = read_voices(corpora)
    held_out = {name: clips for name, clips in voices.items() if is_held_out(name)}
    lessons = Lessons(voices)
    lessons.teach(FIRST_STEPS, without=held_out)
    judge = fit_sameness(list(examples(held_out, lessons.network)))
    lessons.teach(SECOND_STEPS)
    halved = {name: tensor.half() for name, tensor in lessons.network.state_dict().items()}
    safetensors.torch.save_file(halved, prints.WEIGHTS, {"format_version": "2"})
    safetensors.numpy.save_file(judge.weights, sameness.WEIGHTS, {"format_version": "1"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
