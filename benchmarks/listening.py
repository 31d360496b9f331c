"""Echo, babble and language, on the bank calls, the dictation clips and Debian's prompts.

Run: python benchmarks/listening.py [echo] [language]
The prompts are in asterisk-core-sounds-{en,es,fr,it,ru}-wav.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from calls import CORPORA, reference_texts, word_error
from in_memory import decode_bytes
from lines import babble, echo_of

from ray_ser import ScoreOptions, Scorer
from ray_ser.audio.level import decibels
from ray_ser.audio.telephone import telephone
from ray_ser.records import SAMPLE_RATE

SOUNDS = Path("/usr/share/asterisk/sounds")
ECHOES = [
    (-10, 0.12, False, None),
    (-10, 0.45, True, "gsm"),
    (-20, 0.25, True, "opus"),
    (-35, 0.5, False, "gsm"),
]
"""Gain in dB, delay in seconds, whether through a room, and the codec."""


def read(data: bytes) -> np.ndarray:
    audio = decode_bytes(data)
    return np.stack([audio.read(n, 0, audio.samples) for n in range(audio.info.channels)], 1)


def bank_calls() -> dict[str, np.ndarray]:
    return {path.name: read(path.read_bytes()) for path in sorted((CORPORA / "calls").glob("*.wav"))}


def echo(scorer: Scorer) -> None:
    calls, rng = bank_calls(), np.random.default_rng(0)

    def measure(fault) -> pd.Series:
        results = {name: scorer.score(fault(name, call), SAMPLE_RATE) for name, call in calls.items()}
        texts = {
            (name, side): " ".join(one.text for one in result.segments if one.channel == side)
            for name, result in results.items()
            for side in (0, 1)
        }
        levels_db.update(
            {
                name: result.metrics.customer_loudness_db
                for name, result in results.items()
                if name not in levels_db
            }
        )
        metrics = pd.DataFrame(vars(result.metrics) for result in results.values())
        figures = {
            "words": sum(len(text.split()) for text in texts.values()),
            "word error": word_error(reference_texts(CORPORA), texts),
            "warned": sum("echo" in result.warnings for result in results.values()),
        }
        return pd.concat(
            [pd.Series(figures), metrics[["customer_talk_s", "agent_talk_s", "interruptions"]].sum()]
        )

    def with_echo(call, gain_db, delay_s, room, codec):
        echoes = [echo_of(side, gain_db, delay_s, rng if room else None, codec) for side in call.T[::-1]]
        return call + np.stack(echoes, 1)

    def with_changing_echo(_, call):
        half = len(call) // 2
        return np.concatenate([with_echo(call, *ECHOES[2])[:half], with_echo(call, *ECHOES[0])[half:]])

    def with_babble(name, call, talkers=6):
        murmur = telephone(
            babble(voices, len(call), rng, talkers) * np.float32(decibels(levels_db[name] - 15))
        )
        return call + np.outer(murmur, [1, 0])

    levels_db: dict[str, float] = {}
    passages = pd.read_parquet(CORPORA / "librispeech" / "part-1.parquet").audio[:16]
    voices = [read(passage["bytes"])[:, 0] for passage in passages]
    table = {"clean": measure(lambda _, call: call)}
    for path in ECHOES:
        table[f"echo both ways {path}"] = measure(lambda _, call, path=path: with_echo(call, *path))
    table["babble behind the customer, -15 dB"] = measure(with_babble)
    table["two voices behind the customer, -15 dB"] = measure(partial(with_babble, talkers=2))
    table["an echo that changes halfway"] = measure(with_changing_echo)
    print(pd.DataFrame(table).T.round(1).to_string())


def language(scorer: Scorer) -> None:
    rng = np.random.default_rng(1)
    dictation = [read(clip["bytes"])[:, 0] for clip in pd.read_parquet(CORPORA / "dictation").audio]
    sets = {"bank calls": ("en", bank_calls().values()), "dictation": ("en", map(telephone, dictation))}
    for code in ("en", "es", "fr", "it", "ru"):
        prompts = [
            path for path in sorted((SOUNDS / code).glob("*.wav")) if 24_000 < path.stat().st_size < 160_000
        ]
        joined = [
            np.concatenate([np.pad(read(path.read_bytes())[:, 0], SAMPLE_RATE // 2) for path in chosen])
            for chosen in rng.choice(prompts, (10, 5), replace=False)
        ]
        sets[f"five prompts, {code}"] = code, joined
    for name, (code, recordings) in sets.items():
        chosen = [scorer.score(samples, SAMPLE_RATE).language for samples in recordings]
        print(
            f"{name}: {chosen.count(code)} of {len(chosen)}",
            [one for one in chosen if one != code],
            flush=True,
        )


if __name__ == "__main__":
    loaded = Scorer(options=ScoreOptions(customer_channel="left", transcripts="full"), threads=1)
    for part in sys.argv[1:] or ("echo", "language"):
        {"echo": echo, "language": language}[part](loaded)
