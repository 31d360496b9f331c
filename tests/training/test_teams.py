"""The number of trainers does not change what they learn. Threads stand in for Ray's workers."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from ray_ser.features.extractor import Features
from ray_ser.models.recipe import Schedule
from ray_ser.records import Example
from ray_ser.training.feature_files import write_features
from ray_ser.training.feature_plan import CLEAN, FeatureFile
from ray_ser.training.feature_set import index_features
from ray_ser.training.fit_classifier import Lesson, fit_classifier
from ray_ser.training.team import Team
from tests.models.papers.paper_models import untrained


class ThreadTeam(Team):
    device = torch.device("cpu")

    def __init__(self, rank, table, barrier):
        self.rank, self.size, self._table, self._barrier = rank, len(table), table, barrier

    def gather(self, own):
        self._table[self.rank] = own
        self._barrier.wait()
        shares = list(self._table)
        self._barrier.wait()
        return shares

    def total(self, own):
        class Total(torch.autograd.Function):
            forward = backward = staticmethod(lambda _, tensor: sum(self.gather(tensor.detach())))

        return Total.apply(own)


def on_threads(size, task):
    table, barrier = [None] * size, threading.Barrier(size, timeout=120)
    with ThreadPoolExecutor(size) as pool:
        return list(pool.map(task, [ThreadTeam(rank, table, barrier) for rank in range(size)]))


@pytest.mark.parametrize("size", [2, 4])
def test_batch_norm_sees_the_whole_batch(size, tmp_path, monkeypatch):
    """Of four trainers one has no row, and one has no speech for the second stage."""
    monkeypatch.setattr("ray_ser.models.papers.cnns.DROPOUT", 0)
    monkeypatch.setattr("ray_ser.models.papers.cnns.HAS_BF16", False)
    monkeypatch.setattr("ray_ser.models.papers.cnn_networks.as_other_voices", lambda *batch: batch)
    # Adam would blow up the rounding of a gradient that should be zero, as a bias's is before a norm.
    monkeypatch.setattr(
        "ray_ser.training.fit_classifier.optimiser", lambda own, _: torch.optim.SGD(own, 0.01)
    )
    examples = [Example("a", "sad"), Example("b", "happy", kind="vocal"), Example("c", "angry")]
    rng, file = np.random.default_rng(0), str(tmp_path / "features.parquet")
    features = [Features(rng.normal(row, size=(6 + row, 161)).astype(np.float16)) for row in range(3)]
    write_features(file, examples, [()] * 3, features)
    rows = index_features([FeatureFile(file, "corpus", CLEAN)])
    lesson = Lesson(
        rows,
        rows[:0],
        Schedule(epochs=2, batch_rows=3, learning_rate=0.01, averaged_steps=2),
        for_calls=False,
    )
    start = untrained("two-stage:cnn-lstm+cnn-lstm")

    def learn(team):
        model = copy.deepcopy(start)
        fit_classifier(model, list(model.network.parameters()), lesson, team)
        return {name: one for name, one in model.state_dict().items() if one.is_floating_point()}

    [alone], name = on_threads(1, learn), "network.second.cnn.blocks.0.convolutions.0.weight"
    assert (alone[name] - start.state_dict()[name]).abs().max() > 1e-4
    for learnt in on_threads(size, learn):
        torch.testing.assert_close(learnt, alone, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_each_job_is_done_once_and_everyone_gets_the_results(size):
    def task(team):
        return team.divide([lambda job=job: (job, team.rank) for job in range(5)])

    assert on_threads(size, task) == [[(job, job % size) for job in range(5)]] * size
