"""Training through Ray Data and Ray Train, on a private Ray."""

import os
from pathlib import Path
from unittest import mock

import pytest
import torch

from ray_ser.distributed import training
from ray_ser.distributed.training import RayRunner
from ray_ser.errors import UsageError
from ray_ser.models.model import EmotionModel
from ray_ser.training.evaluate import evaluate_recipe
from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.train import train
from tests.voices import write_corpus

QUICK = TrainOptions(encoder="tiny", asr="none", copies=0, epochs=4)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    with RayRunner(str(tmp_path_factory.mktemp("cache")), trainers=2) as started:
        yield started


def test_two_workers_resume_after_one_dies_and_match_one_worker(corpus, runner, tmp_path, monkeypatch):
    log = tmp_path / "epochs"
    # Each trainer draws these for itself, which would hide a difference in the gradients.
    noises = ("ray_ser.models.default_network.DROPOUT", "ray_ser.training.nuisance.STRENGTH")

    class Mortal(training.RayTeam):
        def __init__(self, threads):
            super().__init__(threads)
            for name in noises:
                mock.patch(name, 0).start()
            # These are checked here because starting trainers takes longer than anything that they then do.
            own = torch.tensor([1.0 + self.rank], requires_grad=True)
            total = self.total(own)
            (total * 10**self.rank).backward()
            ranks = self.divide([lambda: self.rank] * 3)
            (tmp_path / str(self.rank)).write_text(str([total.item(), own.grad.item(), ranks]))

        def finish_epoch(self, epoch, state):
            if self.rank == 1:
                with log.open("a") as file:
                    file.write(str(epoch))
                if log.read_text() == "123":
                    os.kill(os.getpid(), 9)
            super().finish_epoch(epoch, state)

    monkeypatch.setattr(training, "RayTeam", Mortal)
    train([corpus], str(tmp_path / "two"), QUICK, runner)
    # The second checkpoint may still have been on its way when the worker died.
    assert log.read_text() in ("12334", "123234")
    assert not list(Path(runner.cache, "checkpoints").iterdir())
    assert {(tmp_path / rank).read_text() for rank in "01"} == {"[3.0, 11.0, [0, 1, 0]]"}

    for name in noises:
        monkeypatch.setattr(name, 0)
    card = train([corpus], str(tmp_path / "one"), QUICK, Runner(runner.cache))
    torch.manual_seed(QUICK.seed)
    models = EmotionModel(card), *(EmotionModel.load(str(tmp_path / name)) for name in ("one", "two"))
    for part in ("network", "bank"):
        start, one, two = (
            torch.nn.utils.parameters_to_vector(getattr(model, part).parameters()).detach()
            for model in models
        )
        assert (two - one).norm() < 0.02 * (one - start).norm()


def test_folds_run_as_tasks(corpus, runner, tmp_path):
    metrics = evaluate_recipe([corpus], str(tmp_path), QUICK, runner)
    assert len(metrics["folds"]) == 4 and metrics["ua"] > 60


def test_a_clip_that_cannot_be_read_is_named(corpus, runner, tmp_path):
    (tmp_path / "broken.wav").write_text("not audio")
    (tmp_path / "labels.csv").write_text("path,label\nbroken.wav,sad")
    with pytest.raises(UsageError, match="^cannot read .*broken.wav"):
        train([corpus, str(tmp_path / "labels.csv")], str(tmp_path / "model"), QUICK, runner)


@pytest.mark.parametrize("problem", [None, "torch is built without CUDA"])
def test_gpus_are_asked_for_when_the_cluster_could_start_some_that_work(runner, monkeypatch, problem):
    asked = []

    class Recorder:
        def __init__(self, loop, scaling_config, **_):
            asked.append((scaling_config.num_workers, scaling_config.use_gpu))

        def fit(self):
            pass

    monkeypatch.setattr(training, "TorchTrainer", Recorder)
    monkeypatch.setattr(training, "worker_slots", {"CPU": 2, "GPU": 2}.get)
    monkeypatch.setattr(training, "gpu_problem", lambda: problem)
    told = []
    with RayRunner(runner.cache, told.append, trainers=2) as fresh:
        fresh.train(lambda team: None)
    assert asked == [(2, not problem)]
    assert (f"Using no GPU: {problem}" in told) == bool(problem)
