import os
import subprocess
import sys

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


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a revision in an empty hub cache, as the newest."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def add(name, commit):
        repository = tmp_path / f"models--{name.replace('/', '--')}"
        for file in (
            "refs/main",
            *(f"snapshots/{commit}/{n}" for n in ("config.json", "tokenizer.json", "model.safetensors")),
        ):
            (repository / file).parent.mkdir(parents=True, exist_ok=True)
            (repository / file).write_text(commit)

    return add


def test_an_update_on_the_hub_does_not_change_a_built_in_part(publish):
    name = "openai/whisper-base"
    publish(name, hub.REVISIONS[name])
    publish(name, "b" * 40)
    assert hub.fetch(name).name == hub.REVISIONS[name]
    assert hub.pinned("base") == "base"
    assert hub.fetch(hub.whisper_name("base@" + "b" * 40)).name == "b" * 40


@pytest.mark.parametrize("name", ["someone/speech", "medium"])
def test_any_other_part_is_recorded_with_its_revision(publish, name):
    publish(hub.whisper_name(name), "a" * 40)
    recorded = hub.pinned(name)
    publish(hub.whisper_name(name), "b" * 40)
    assert hub.fetch(hub.whisper_name(recorded)).name == "a" * 40


def test_a_timeout_of_years_is_cut_to_what_a_socket_can_wait():
    code = "from ray_ser.pretrained.hub import constants as c; print(c.HF_HUB_ETAG_TIMEOUT)"
    settings = os.environ | {"HF_HUB_ETAG_TIMEOUT": "1500000000"}
    wait_s = subprocess.run(
        [sys.executable, "-c", code], env=settings, capture_output=True, check=True
    ).stdout
    assert 1000 * int(wait_s) < 2**31
