"""Transcription against faster-whisper on one core: speed and word error.

Both sides decode the files, find voice, and give each word a time and a confidence. Loading is not timed.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from calls import CORPORA, EXAMPLE, Side, join_calls, reference_texts, word_error  # noqa: E402
from in_memory import decode_bytes  # noqa: E402
from peer import Peer, convert  # noqa: E402

from ray_ser.asr.whisper import WhisperTranscriber  # noqa: E402
from ray_ser.audio.voice import VoiceDetector  # noqa: E402
from ray_ser.scoring.call import Call  # noqa: E402
from ray_ser.scoring.passages import batches_of_cuts  # noqa: E402
from ray_ser.scoring.survey import survey  # noqa: E402

Transcribe = Callable[[list[Path]], dict[Side, str]]


def ours() -> Transcribe:
    transcriber, detector = WhisperTranscriber(), VoiceDetector()

    def transcribe(paths: list[Path]) -> dict[Side, str]:
        texts: dict[Side, str] = defaultdict(str)
        for cuts in batches_of_cuts(
            [survey(Call(decode_bytes(path.read_bytes())), detector, "en") for path in paths]
        ):
            for cut, words in zip(cuts, transcriber.transcribe(cut.utterance for cut in cuts), strict=True):
                texts[paths[cut.call].name, cut.channel] += "".join(f" {word.text}" for word in words)
        return texts

    return transcribe


def theirs() -> Transcribe:
    convert()
    peer = Peer()
    return lambda paths: {side: text for path in paths for side, text in peer.transcribe(path).items()}


def compare(title: str, folder: Path, references: dict[Side, str], engines: dict[str, Transcribe]) -> None:
    paths, seconds = sorted(folder.glob("*.wav")), []
    print(title)
    for name, transcribe in engines.items():
        start = time.process_time()
        texts = transcribe(paths)
        seconds.append(time.process_time() - start)
        print(f"  {name:<15} {seconds[-1]:6.1f} s of CPU, word error {word_error(references, texts):.1f}%")
    print(f"  ray-ser is {seconds[1] / seconds[0]:.2f} times as fast", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=15, help="of longer calls, joined from the six")
    arguments = parser.parse_args()
    engines = {"ray-ser": ours(), "faster-whisper": theirs()}
    for transcribe in engines.values():
        transcribe([EXAMPLE])
    compare("The six calls", arguments.corpora / "calls", reference_texts(arguments.corpora), engines)
    if arguments.minutes:
        with tempfile.TemporaryDirectory() as folder:
            references = join_calls(arguments.corpora, Path(folder), arguments.minutes)
            compare(f"{arguments.minutes:g} minutes of joined calls", Path(folder), references, engines)


if __name__ == "__main__":
    main()
