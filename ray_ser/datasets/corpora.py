"""Public corpora in the layouts that they are distributed in, named as in `iemocap:PATH`."""

import re
from collections.abc import Callable, Iterator, Sequence

from ray_ser.audio.formats import AUDIO_EXTENSIONS, extension
from ray_ser.datasets.clips import Clip
from ray_ser.errors import UsageError
from ray_ser.inputs.recording import Recording
from ray_ser.inputs.references import from_entry
from ray_ser.storage.entries import Entry
from ray_ser.storage.filesystem import read_bytes

_IEMOCAP = {"ang": "angry", "hap": "happy", "exc": "happy", "neu": "neutral", "sad": "sad"}
_ASVP_ESD = {2: "neutral", 3: "happy", 4: "sad", 5: "angry", 6: "fear", 8: "surprise"}
_EMODB = {"W": "angry", "L": "bored", "E": "disgust", "A": "fear", "F": "happy", "T": "sad", "N": "neutral"}
EMODB_PAIRS = (("03", "08"), ("10", "09"), ("11", "13"), ("12", "14"), ("15", "16"))
"""A man and a woman in each fold."""
_CREMAD = {"ANG": "angry", "DIS": "disgust", "FEA": "fear", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
_RAVDESS = ("neutral", "calm", "happy", "sad", "angry", "fear", "disgust", "surprise")


def _audio_by_stem(files: Sequence[Entry]) -> dict[str, Recording]:
    """Distributions repeat their clips, as MP3, as video or in a second folder. The first WAV is taken."""
    audio = [file for file in files if extension(file.location) in AUDIO_EXTENSIONS]
    stems: dict[str, Recording] = {}
    for file in sorted(audio, key=lambda file: extension(file.location) != "wav"):
        stems.setdefault(file.location.rpartition("/")[2].rpartition(".")[0], from_entry(file))
    return stems


def _named(files: Sequence[Entry], pattern: str) -> Iterator[tuple[Recording, re.Match[str]]]:
    for stem, recording in _audio_by_stem(files).items():
        if match := re.fullmatch(pattern, stem):
            yield recording, match


def _iemocap(files: Sequence[Entry]) -> Iterator[Clip]:
    """The transcripts are left out: the first paper's text comes from a recogniser, with its mistakes."""
    audio = _audio_by_stem(files)
    for file in files:
        if not re.search(r"/EmoEvaluation/Ses[^/]+\.txt$", file.location):
            continue
        text = read_bytes(file.location).decode(errors="replace")
        for turn, session, sex, code in re.findall(r"^\[.+?\]\s+(Ses0(\d)\w+_([FM])\d+)\s+(\w+)", text, re.M):
            if code not in _IEMOCAP:
                continue
            if turn not in audio:
                raise UsageError(f"{file.location} labels {turn}, but sentences/wav has no {turn}.wav")
            speaker = f"iemocap-{session}{sex}"
            yield Clip(audio[turn].source, _IEMOCAP[code], audio[turn], speaker=speaker, fold=session)


def _asvp_esd(files: Sequence[Entry]) -> Iterator[Clip]:
    """The second paper does not list its four folds. Actors are dealt out in twos, as sexes alternate."""
    for recording, match in _named(files, r"\d+-0([12])-(\d+)-\d+-\d+-(\d+)(?:\D.*)?"):
        actor = int(match[3])
        if label := _ASVP_ESD.get(int(match[2])):
            yield Clip(
                recording.source,
                label,
                recording,
                speaker=f"asvp-esd-{actor:02}",
                kind="speech" if match[1] == "1" else "vocal",
                fold=str((actor - 1) // 2 % 4 + 1),
            )


def _emodb(files: Sequence[Entry]) -> Iterator[Clip]:
    folds = {speaker: str(fold) for fold, pair in enumerate(EMODB_PAIRS, 1) for speaker in pair}
    for recording, match in _named(files, r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]"):
        speaker, label = match[1], _EMODB[match[2]]
        yield Clip(recording.source, label, recording, speaker=f"emodb-{speaker}", fold=folds.get(speaker))


def _cremad(files: Sequence[Entry]) -> Iterator[Clip]:
    for recording, match in _named(files, rf"(\d{{4}})_[A-Z]{{3}}_({'|'.join(_CREMAD)})_\w+"):
        yield Clip(recording.source, _CREMAD[match[2]], recording, speaker=f"cremad-{match[1]}")


def _ravdess(files: Sequence[Entry]) -> Iterator[Clip]:
    """Audio-only speech: the songs and the videos are left out."""
    for recording, match in _named(files, r"03-01-0([1-8])-\d\d-\d\d-\d\d-(\d\d)"):
        yield Clip(recording.source, _RAVDESS[int(match[1]) - 1], recording, speaker=f"ravdess-{match[2]}")


LAYOUTS: dict[str, tuple[Callable[[Sequence[Entry]], Iterator[Clip]], str]] = {
    "iemocap": (_iemocap, "Session1/dialog/EmoEvaluation/Ses01F_impro01.txt"),
    "asvp-esd": (_asvp_esd, "actor_1/03-01-05-01-02-01-02-01.wav"),
    "emodb": (_emodb, "wav/03a01Fa.wav"),
    "cremad": (_cremad, "AudioWAV/1001_DFA_ANG_XX.wav"),
    "ravdess": (_ravdess, "Actor_01/03-01-05-01-01-01-01.wav"),
}


def split_layout(data: str) -> tuple[str | None, str]:
    """The layout that a DATA argument starts with, if any, and the location."""
    name, colon, location = data.partition(":")
    layout = name.lower().replace("crema-d", "cremad")
    return (layout, location) if colon and layout in LAYOUTS else (None, data)


def corpus_clips(layout: str, location: str, files: Sequence[Entry]) -> list[Clip]:
    read, example = LAYOUTS[layout]
    clips = list(read(files))
    if not clips:
        raise UsageError(
            f"{location} is not laid out as {layout} is distributed, with files such as {example}"
        )
    return clips
