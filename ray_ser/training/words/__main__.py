"""python -m ray_ser.training.words CORPORA MODEL: trains the words anew, and puts them into a model."""

import argparse
from pathlib import Path

from ray_ser.models.model import EmotionModel
from ray_ser.training.words.distil import distil
from ray_ser.training.words.lessons import written_lessons
from ray_ser.training.words.public import public_lessons


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds complaint_chats, requests and goemotions")
    parser.add_argument("model")
    arguments = parser.parse_args()
    model = EmotionModel.load(arguments.model)
    written, public = written_lessons(), public_lessons(arguments.corpora)
    model.words = distil(written, public, lambda loss: print(f"Loss {loss:.3f}"))
    print(f"Saved model {model.save(arguments.model).model_id}")


if __name__ == "__main__":
    main()
