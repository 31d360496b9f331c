"""`train` and `evaluate` through the CLI: extraction, an epoch, and what each command costs besides."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from calls import CORPORA
from timed import ray_ser

EPOCHS = (1, 11)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=CORPORA / "cremad" / "part-0.parquet")
    data = parser.parse_args().data
    print(f"{len(pd.read_parquet(data, columns=['label']))} clips")
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*arguments: str, out: str) -> float:
            return ray_ser(
                *arguments, data, "--asr=none", f"--cache={scratch}", f"--out={scratch}/{out}"
            ).seconds

        first, few, many = (
            seconds("train", f"--epochs={count}", out="model") for count in (EPOCHS[0], *EPOCHS)
        )
        epoch_s = (many - few) / (EPOCHS[1] - EPOCHS[0])
        print(
            f"train: extraction {first - few:.1f} s, an epoch {epoch_s:.2f} s, the rest {few - epoch_s:.1f} s"
        )
        for option in (f"--model={scratch}/model", "--recipe=default"):
            print(f"evaluate {option.partition('=')[0]}: {seconds('evaluate', option, out='results'):.1f} s")


if __name__ == "__main__":
    main()
