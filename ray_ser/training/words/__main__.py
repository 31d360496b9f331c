"""python -m ray_ser.training.words CORPORA MODEL: trains the words anew, and puts them into a model."""

import argparse
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from ray_ser.models.model import EmotionModel
from ray_ser.training.words import teachers
from ray_ser.training.words.distil import distil
from ray_ser.training.words.lessons import written_lessons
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds complaint_chats, requests and goemotions")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, default=Path("build/teachers"))
    arguments = parser.parse_args()
    model, written = EmotionModel.load(arguments.model), written_lessons()

    def imitation(texts: Sequence[str]) -> np.ndarray:
        torch.manual_seed(0)
        return teachers.imitation(written, texts, np.random.default_rng(0))

    print("The teachers are labelling.")
    public = public_lessons(
        public_texts(arguments.corpora),
        remembered(teachers.entailment, arguments.cache, (teachers.ENTAILMENT_MODEL, teachers.HYPOTHESIS)),
        remembered(imitation, arguments.cache, (teachers.TUNED_MODEL, written)),
    )
    torch.manual_seed(0)
    model.words = distil(written, public, np.random.default_rng(0), lambda loss: print(f"Loss {loss:.3f}"))
    print(f"Saved model {model.save(arguments.model).model_id}")


if __name__ == "__main__":
    main()
