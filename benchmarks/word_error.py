"""Word error against faster-whisper's on more than the six clean calls: bad lines, digits and languages."""

import argparse
import gzip
import random
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from calls import CORPORA, RATE, Side, edits, reference_texts, word_error
from debian_audio import ROOT, prompts
from in_memory import decode_bytes
from peer import Peer, convert

from ray_ser import ScoreOptions, Scorer
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE
from ray_ser.scoring.call import Call

LINES = {
    "clean": ("mu-law", None),
    "noise at 20 dB": ("mu-law", 20),
    "noise at 10 dB": ("a-law", 10),
    "GSM": ("gsm", None),
    "Opus": ("opus", None),
    "MP3 and noise at 20 dB": ("mp3", 20),
}
VOICES = {"es": "es_MX_f_Allison", "fr": "fr_CA_f_June", "it": "it_IT_m_Carlo", "ru": "ru_RU_f_IvrvoiceRU"}
PROMPTS, PROMPTS_IN_A_CALL = 120, 6

Texts = dict[Side, str]
Case = tuple[str, str, Texts, Callable[[Texts, Texts], float]]
"""A title, a language, the reference for each file that was written, and the measure."""


def _write(path: Path, samples: np.ndarray) -> None:
    soundfile.write(path, soxr.resample(samples, SAMPLE_RATE, RATE), RATE)


def _read(data: bytes) -> list[np.ndarray]:
    audio = decode_bytes(data)
    return [audio.read(channel, 0, audio.samples) for channel in range(audio.info.channels)]


def _error(units: Callable[[str], list[str]]) -> Callable[[Texts, Texts], float]:
    def measure(references: Texts, texts: Texts) -> float:
        pairs = [(units(text), units(texts.get(side, ""))) for side, text in references.items()]
        return 100 * sum(edits(*pair) for pair in pairs) / sum(len(reference) for reference, _ in pairs)

    return measure


def bank_calls(corpora: Path, folder: Path) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for mixed in (False, True):
        for title, (codec, noise_db) in LINES.items():
            for path in sorted((corpora / "calls").glob("*.wav")):
                sides = _read(path.read_bytes())
                sides = [sum(sides)] if mixed else sides
                if noise_db:
                    sides = [
                        own + rng.normal(0, own.std() / 10 ** (noise_db / 20), len(own)) for own in sides
                    ]
                if title != "clean":
                    sides = [telephone(own.astype(np.float32), codec) for own in sides]
                _write(folder / path.name, np.stack(sides, 1))
            yield (
                f"{'mono' if mixed else 'stereo'}, {title}",
                "en",
                reference_texts(corpora, mixed),
                word_error,
            )


def dictated_numbers(corpora: Path, folder: Path) -> Iterator[Case]:
    rows, references = pd.read_parquet(corpora / "dictation").query("secret == 'number'"), {}
    for number, row in enumerate(rows.itertuples()):
        _write(folder / f"{number}.wav", telephone(_read(row.audio["bytes"])[0]))
        references[f"{number}.wav", 0] = row.value
    yield "dictated numbers, by digit", "en", references, _error(lambda text: re.findall(r"\d", text))


def other_languages(_: Path, folder: Path) -> Iterator[Case]:
    for language, voice in VOICES.items():
        listing = f"/usr/share/doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
        with gzip.open(listing, "rt", errors="replace") as lines:
            said = {
                ROOT / "sounds" / voice / f"{line.partition(':')[0]}.wav": line.partition(":")[2]
                for line in lines
            }
        plain = [
            path for path in prompts(voice, 10**6) if re.fullmatch(r"[^\[(<\d]{15,}", said.get(path, ""))
        ]
        chosen, references = random.Random(1).sample(plain, min(PROMPTS, len(plain))), {}
        for first in range(0, len(chosen), PROMPTS_IN_A_CALL):
            own = chosen[first : first + PROMPTS_IN_A_CALL]
            turns = [np.pad(_read(path.read_bytes())[0], SAMPLE_RATE // 2) for path in own]
            _write(folder / f"{first}.wav", np.concatenate(turns))
            references[f"{first}.wav", 0] = " ".join(said[path] for path in own)
        yield (
            f"prompts, {language}",
            language,
            references,
            _error(lambda text: re.findall(r"\w+", text.lower())),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    convert()
    scorer, peer = Scorer(options=ScoreOptions(transcripts="full"), threads=1), Peer()

    def ours(paths: list[Path], language: str) -> Texts:
        results = scorer.score_calls([Call(decode_bytes(p.read_bytes()), language=language) for p in paths])
        return {
            (path.name, channel): " ".join(
                own.text or "" for own in result.segments if own.channel == channel
            )
            for path, result in zip(paths, results, strict=True)
            for channel in (0, 1)
        }

    def theirs(paths: list[Path], language: str) -> Texts:
        return {side: text for path in paths for side, text in peer.transcribe(path, language).items()}

    engines = {"ray-ser": ours} | ({} if arguments.no_peer else {"faster-whisper": theirs})
    for cases in (bank_calls, dictated_numbers, other_languages):
        with tempfile.TemporaryDirectory() as folder:
            for title, language, references, measure in cases(arguments.corpora, Path(folder)):
                paths = sorted({Path(folder, name) for name, _ in references})
                errors = (
                    f"{name} {measure(references, own(paths, language)):.1f}" for name, own in engines.items()
                )
                print(f"{title:<32}{', '.join(errors)}", flush=True)


if __name__ == "__main__":
    main()
