"""The network that judges words: a tuned text encoder under the first paper's corrected attention."""

from collections.abc import Sequence

import torch
from tokenizers import Encoding
from torch import Tensor, nn

from ray_ser.models.attention import CorrectedAttention, weighted_sum
from ray_ser.pretrained.bert import Bert
from ray_ser.records import Word

DISSATISFACTION = "dissatisfaction"
FEELINGS = ("angry", "sad", "fear", "happy")
TOPICS = (
    "legal_threat",
    "cancellation",
    "asks_for_manager",
    "abuse",
    "repeat_contact",
    "refund_or_billing",
    "long_wait",
    "praise",
)
OUTPUTS = (DISSATISFACTION, *FEELINGS, *TOPICS)
"""Independent log odds. Stored weights rely on this order."""


class WordsHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # By the last layer a misheard word has coloured its neighbours, so the first must know of it too.
        self.doubt = nn.Parameter(torch.zeros(width))
        self.beta = CorrectedAttention(width, 64)
        self.out = nn.Linear(width, len(OUTPUTS))


class WordsNetwork(nn.Module):
    def __init__(self, encoder: Bert) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = WordsHead(encoder.width)

    def forward(self, encodings: Sequence[Encoding], texts: Sequence[Sequence[Word]]) -> Tensor:
        pieces = self._padded([encoding.ids for encoding in encodings])
        mask = self._padded([encoding.attention_mask for encoding in encodings]).bool()
        c = self._padded(
            [
                [1.0 if owner is None else float(words[owner].confidence) for owner in encoding.word_ids]
                for encoding, words in zip(encodings, texts, strict=True)
            ]
        )
        x = self.encoder.embed(pieces)
        x = x + ((1 - c)[..., None] * self.head.doubt).to(x.dtype)
        e = self.encoder(x, mask).float()
        with torch.autocast(e.device.type, enabled=False):
            return self.head.out(weighted_sum(self.head.beta(e, c, mask), e))

    def _padded(self, rows: Sequence[Sequence[float]]) -> Tensor:
        width = max(map(len, rows))
        return torch.tensor(
            [[*row, *[0] * (width - len(row))] for row in rows], device=self.head.doubt.device
        )
