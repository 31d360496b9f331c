import pytest

from ray_ser.errors import ModelError, UsageError
from ray_ser.pretrained import hub


def test_sizes_name_openai_checkpoints():
    assert [hub.whisper_name(name) for name in ("tiny", "base.en", "my/own")] == [
        "openai/whisper-tiny",
        "openai/whisper-base.en",
        "my/own",
    ]


def test_a_folder_serves_as_it_is():
    folder = hub.fetch("openai/whisper-tiny")
    assert hub.fetch(str(folder)) == folder


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match="nowhere"):
        hub.fetch(str(tmp_path / "nowhere"))


def test_a_folder_without_a_checkpoint_is_refused(tmp_path):
    with pytest.raises(ModelError, match="config.json"):
        hub.fetch(str(tmp_path))


def test_an_unknown_language_is_refused():
    with pytest.raises(UsageError, match="english"):
        hub.load_tokenizer("tiny", "english")
