"""Writes the test recordings of accuracy.py, and says what is true of each stretch of them."""

from pathlib import Path

import debian_audio
import numpy as np
import pandas as pd
import soundfile
import soxr
from in_memory import decode_bytes
from scipy import ndimage

from ray_ser.audio.telephone import LINE_RATE, telephone
from ray_ser.records import SAMPLE_RATE, Waveform

PAUSE = np.zeros(SAMPLE_RATE, np.float32)


def waveform_of(data: bytes) -> Waveform:
    audio = decode_bytes(data)
    return audio.read(0, 0, audio.samples)


def clips_of(corpus: Path) -> pd.DataFrame:
    clips = pd.read_parquet(corpus)
    return clips.assign(name=[Path(audio["path"]).stem for audio in clips.audio])


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._truths: list[dict] = []
        folder.mkdir(parents=True)

    @property
    def truths(self) -> pd.DataFrame:
        return pd.DataFrame(self._truths)

    def add(self, group: str, clips: pd.DataFrame) -> None:
        """Each clip as a recording."""
        for name, own in clips.groupby("name"):
            self._join(group, f"{group}-{name}.wav", own)

    def add_callers(self, group: str, clips: pd.DataFrame, mix: dict[str, int], calls: int) -> None:
        """Calls of one speaker each, with so many turns of each label in random order. No agent speaks."""
        rng, speakers = np.random.default_rng(0), [own for _, own in clips.groupby("speaker")]
        for number in range(calls):
            own = speakers[number % len(speakers)]
            turns = [own[own.label == label].sample(count, random_state=rng) for label, count in mix.items()]
            turns = pd.concat(turns).sample(frac=1, random_state=rng)
            self._join(group, f"{group}-{number}.wav", turns, channels=2)

    def _join(self, group: str, file: str, clips: pd.DataFrame, channels: int = 1) -> None:
        parts = []
        for clip in clips.itertuples():
            waveform = waveform_of(clip.audio["bytes"])
            start_s = sum(map(len, parts)) / SAMPLE_RATE
            span = {"start_s": start_s, "end_s": start_s + len(waveform) / SAMPLE_RATE}
            self._truths.append({"group": group, "file": file, "label": clip.label, **span})
            parts += [waveform, PAUSE]
        self.write(file, np.concatenate(parts[:-1]), channels)

    def add_with_gain_control(self, calls: Path) -> None:
        """A handset's gain control lifts the calls' own breaths, keys and rustle by up to 30 dB."""
        for path in sorted(calls.glob("*.wav")):
            sides, rate = soundfile.read(path, always_2d=True)
            power = ndimage.uniform_filter1d(sides**2, rate // 50, axis=0)
            held = ndimage.uniform_filter1d(
                ndimage.maximum_filter1d(power, rate // 2, axis=0), rate // 4, axis=0
            )
            level = np.sqrt(held.clip(held.max(0) / 1000))
            soundfile.write(self.folder / path.name, (0.15 * sides / level).clip(-1, 1), rate, "ULAW")

    def add_non_voice(self) -> None:
        """Music that training never heard, and tones and noise made apart from training's own."""
        rng = np.random.default_rng(0)
        time_s = np.arange(60 * SAMPLE_RATE) / SAMPLE_RATE

        def tone(*pitches_hz: float) -> np.ndarray:
            return 0.1 * sum(np.sin(2 * np.pi * pitch * time_s) for pitch in pitches_hz)

        hiss = rng.standard_normal(len(time_s))
        sounds = {
            "ring": tone(440, 480) * (time_s % 6 < 2),
            "busy": tone(480, 620) * (time_s % 1 < 0.5),
            "keys": np.where(time_s % 0.6 < 0.3, tone(697, 1336), tone(941, 1209))
            * (time_s % 0.3 < 0.12)
            * (time_s % 5 < 3),
            "hiss": 0.03 * hiss,
            "static": 0.05 * hiss * (time_s % 4 < 0.8) + 0.001 * hiss,
            "hum": tone(50, 150, 250, 350) + 0.002 * hiss,
            "silence": 0 * time_s,
        }
        sounds |= {
            name: waveform_of(debian_audio.music(name).read_bytes()) for name in debian_audio.TEST_MUSIC
        }
        for name, sound in sounds.items():
            self.write(f"non_voice-{name}.wav", sound.astype(np.float32))

    def write(self, file: str, waveform: Waveform, channels: int = 1) -> None:
        """Over the telephone. Any channel after the first is silent."""
        waveform = soxr.resample(telephone(waveform), SAMPLE_RATE, LINE_RATE)
        samples = np.pad(waveform.clip(-1, 1)[:, None], ((0, 0), (0, channels - 1)))
        soundfile.write(self.folder / file, samples, LINE_RATE)
