"""Debian's telephone prompts and hold music, split into a part to train on and a part to test on.

apt-get install asterisk-core-sounds-{en,es,fr,it,ru}-wav asterisk-moh-opsound-wav
"""

import random
from pathlib import Path

import soundfile

ROOT = Path("/usr/share/asterisk")
# The English and Spanish prompts are one speaker's. She is left out of training.
TRAINING_VOICES = ("fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU")
TEST_VOICE = "en_US_f_Allison"
TRAINING_MUSIC = ("macroform-cold_day", "macroform-robot_dity", "reno_project-system")
TEST_MUSIC = ("macroform-the_simplicity", "manolo_camp-morning_coffee")
NOT_CALM_SPEECH = ("beep", "tone", "silence", "tt-", "confbridge-join", "confbridge-leave")


def prompts(voice: str, count: int, longest_s: float = 6) -> list[Path]:
    spoken = [
        path
        for path in sorted((ROOT / "sounds" / voice).rglob("*.wav"))
        if not any(mark in str(path.relative_to(ROOT)) for mark in NOT_CALM_SPEECH)
        and 0.5 < soundfile.info(path).duration < longest_s
    ]
    if not spoken:
        raise SystemExit(f"no prompts by {voice} under {ROOT}\n{__doc__}")
    return random.Random(0).sample(spoken, min(count, len(spoken)))


def music(name: str) -> Path:
    return ROOT / "moh" / f"{name}.wav"


def write_training_manifest(path: Path) -> None:
    rows = ["path,label,speaker,start_s,end_s"]
    rows += [f"{prompt},neutral,{voice},," for voice in TRAINING_VOICES for prompt in prompts(voice, 260)]
    rng = random.Random(0)
    for name in TRAINING_MUSIC:
        for _ in range(60):
            start_s = rng.uniform(0, soundfile.info(music(name)).duration - 5)
            rows.append(f"{music(name)},no-voice,,{start_s:.2f},{start_s + rng.uniform(0.4, 3):.2f}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    import sys

    write_training_manifest(Path(sys.argv[1]))
