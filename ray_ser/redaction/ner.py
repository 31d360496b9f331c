"""A named-entity model, small enough to share a worker with the others."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForTokenClassification

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.hub import fetch

MOST_PIECES = 256


class Tagger:
    def __init__(self, name: str, arithmetic: Arithmetic) -> None:
        folder = fetch(name)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_PIECES)
        config = AutoConfig.from_pretrained(folder)
        self._person = [index for index, label in config.id2label.items() if label.endswith("PER")]
        self._device = arithmetic.device
        # from_pretrained would hold all 260 MB of floats at once. Here each layer's go as it is quantised,
        # and the embeddings stay mapped from the file, so that only the rows in use take memory.
        with torch.device("meta"):
            self._model = AutoModelForTokenClassification.from_config(config).eval()
        for path, layer in list(self._model.named_modules()):
            own = {
                part: _mapped(folder, f"{path}.{part}") for part, _ in layer.named_parameters(recurse=False)
            }
            if isinstance(layer, nn.Linear):
                self._model.set_submodule(path, arithmetic.linear(own["weight"], own["bias"]))
            elif own:
                layer.load_state_dict({part: arithmetic.place(own[part]) for part in own}, assign=True)

    def knows(self, word: str) -> bool:
        """Whether it has the word in one piece, as it has the commoner first names of many languages."""
        return self._tokenizer.token_to_id(word) is not None

    @torch.inference_mode()
    def __call__(self, words: Sequence[str]) -> list[float]:
        """The chance that each word is part of a person's name."""
        encoding = self._tokenizer.encode(list(words), is_pretokenized=True)
        pieces = torch.tensor([encoding.ids], device=self._device)
        places = torch.arange(len(encoding), device=self._device)[None]
        logits = self._model(pieces, position_ids=places).logits[0]
        chances = logits.float().softmax(-1)[:, self._person].sum(-1).tolist()
        # The model was trained on each word's first piece. A word that was cut off is taken for a name.
        firsts = dict(reversed(list(zip(encoding.word_ids, chances, strict=True))))
        return [firsts.get(index, 1.0) for index in range(len(words))]


@cache
def load_tagger(name: str) -> Tagger:
    return Tagger(name, Arithmetic.fastest().for_features())


def _mapped(folder: Path, name: str) -> Tensor:
    with safe_open(folder / "model.safetensors", "pt") as file:
        return file.get_tensor(name)
