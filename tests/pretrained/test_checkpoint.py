import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, WhisperForConditionalGeneration

from ray_ser.errors import ModelError
from ray_ser.features.feature_settings import SENTENCE_ENCODER
from ray_ser.pretrained.bert import Bert
from ray_ser.pretrained.checkpoint import load_whisper
from ray_ser.pretrained.hub import fetch
from ray_ser.redaction import NER_MODEL

TINY = "openai/whisper-tiny"


@pytest.mark.parametrize("name", [SENTENCE_ENCODER, NER_MODEL])
@torch.inference_mode()
def test_bert_gives_the_states_of_transformers_own(name):
    pieces = torch.randint(1000, 20_000, (2, 9), generator=torch.Generator().manual_seed(0))
    mask = torch.arange(9) < torch.tensor([[9], [5]])
    expected = AutoModel.from_pretrained(fetch(name))(pieces, mask).last_hidden_state
    bert = Bert(name)
    torch.testing.assert_close(bert(bert.embed(pieces), mask)[mask], expected[mask], atol=1e-4, rtol=0)


def test_a_whisper_that_was_saved_in_shards_of_halves_has_the_same_weights(tmp_path):
    model = WhisperForConditionalGeneration.from_pretrained(fetch(TINY), dtype=torch.float16)
    model.save_pretrained(tmp_path, max_shard_size="45MB")
    shutil.copy(fetch(TINY) / "tokenizer.json", tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    saved, whole = load_whisper(str(tmp_path)), load_whisper(TINY)
    assert saved.generation["alignment_heads"] == whole.generation["alignment_heads"]
    for key in whole.places:
        torch.testing.assert_close(saved[key], whole[key], atol=1e-3, rtol=1e-3)


def test_another_kind_of_checkpoint_is_refused():
    with pytest.raises(ModelError, match="not a Whisper checkpoint: its type is bert"):
        load_whisper(SENTENCE_ENCODER)


def test_damaged_weights_are_refused(tmp_path):
    for name in ("config.json", "tokenizer.json"):
        shutil.copy(fetch(TINY) / name, tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"version https://git-lfs")
    with pytest.raises(ModelError, match="not a usable checkpoint"):
        load_whisper(str(tmp_path))


def test_the_starter_scores_without_the_slowest_imports_and_prints_nothing():
    code = (
        "import sys, ray_ser; ray_ser.Scorer().score(sys.argv[1]);"
        "assert not {'transformers', 'torch._dynamo', 'sympy'} & set(sys.modules)"
    )
    call = Path(__file__).parents[2] / "examples" / "call.wav"
    done = subprocess.run([sys.executable, "-c", code, call], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
