"""Two large models label public text for the small one."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ray_ser.features.text import load_tokenizer
from ray_ser.pretrained.hub import fetch
from ray_ser.records import Word
from ray_ser.training.words.lessons import Lesson, worded
from ray_ser.training.words.tuning import Row, mixed_precision, tunable, tune

ENTAILMENT_MODEL = "facebook/bart-large-mnli@d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"
HYPOTHESIS = "The customer is complaining."
TUNED_MODEL = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
EPOCHS, RATE = 2, 6e-4
BATCH_ROWS = 48


@torch.inference_mode()
def entailment(texts: Sequence[str]) -> np.ndarray:
    """The log odds of the hypothesis against its contradiction."""
    folder = fetch(ENTAILMENT_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.bfloat16)

    def judge(batch: list[str]) -> torch.Tensor:
        pairs = tokenizer(batch, [HYPOTHESIS] * len(batch), padding=True, return_tensors="pt")
        contradiction, _, entailed = model(**pairs, use_cache=False).logits.float().T
        return entailed - contradiction

    return _by_length(judge, texts, [len(pieces) for pieces in tokenizer(list(texts)).input_ids])


def imitation(lessons: Sequence[Lesson], texts: Sequence[str], rng: np.random.Generator) -> np.ndarray:
    """[texts, OUTPUTS], from a model tuned on the lessons. Unlike its pupil, it sees case and punctuation."""
    tokenizer, network = load_tokenizer(TUNED_MODEL), tunable(TUNED_MODEL)

    def row(text: str, target: np.ndarray) -> Row:
        return tokenizer.encode([text], is_pretokenized=True), [Word(text, 0, 0, 1)], target

    @torch.inference_mode()
    def judge(batch: list[str]) -> torch.Tensor:
        encodings, words, _ = zip(*(row(text, np.empty(0)) for text in batch), strict=True)
        with mixed_precision():
            return network(encodings, words).sigmoid()

    epochs = [[row(worded(lesson.text, rng), lesson.target) for lesson in lessons] for _ in range(EPOCHS)]
    tune(network, epochs, RATE, rng)
    return _by_length(judge, texts, [len(tokenizer.encode(text)) for text in texts])


def _by_length(
    judge: Callable[[list[str]], torch.Tensor], texts: Sequence[str], lengths: Sequence[int]
) -> np.ndarray:
    order = np.argsort(lengths, kind="stable")
    batches = np.split(order, range(BATCH_ROWS, len(order), BATCH_ROWS))
    return torch.cat([judge([texts[row] for row in batch]) for batch in batches]).numpy()[order.argsort()]
