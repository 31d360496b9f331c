"""python -m ray_ser.training.words CORPORA MODEL: trains the words anew, and puts them into a model."""

import argparse
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from ray_ser.models.model import EmotionModel
from ray_ser.training.words import teachers
from ray_ser.training.words.distil import PUPILS, averaged, distil
from ray_ser.training.words.lessons import Lesson, written_lessons
from ray_ser.training.words.public import public_lessons, public_texts

Teacher = Callable[[Sequence[str]], np.ndarray]


def remembered(teacher: Teacher, folder: Path, settings: object) -> Teacher:
    """The teachers take most of the time, so their answers are kept."""

    def answer(texts: Sequence[str]) -> np.ndarray:
        path = folder / f"{hashlib.sha256(repr((settings, texts)).encode()).hexdigest()[:16]}.npy"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            np.save(path, teacher(texts))
        return np.load(path)

    return answer


def taught_lessons(corpora: Path, cache: Path) -> list[Lesson]:
    written = written_lessons()

    def imitation(texts: Sequence[str]) -> np.ndarray:
        torch.manual_seed(0)
        return teachers.imitation(written, texts, np.random.default_rng(0))

    return public_lessons(
        public_texts(corpora),
        remembered(teachers.entailment, cache, (teachers.ENTAILMENT_MODEL, teachers.HYPOTHESIS)),
        remembered(imitation, cache, (teachers.TUNED_MODEL, written)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds complaint_chats, requests and goemotions")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, default=Path("build/teachers"))
    arguments = parser.parse_args()
    model = EmotionModel.load(arguments.model)
    print("The teachers are labelling.")
    public = taught_lessons(arguments.corpora, arguments.cache)
    model.words = averaged(
        [distil(pupil, public, lambda loss: print(f"Loss {loss:.3f}")) for pupil in PUPILS]
    )
    print(f"Saved model {model.save(arguments.model).model_id}")


if __name__ == "__main__":
    main()
