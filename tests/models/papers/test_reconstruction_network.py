from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ray_ser.features.extractor import Features
from ray_ser.models.papers.blstm import BLSTM
from tests.models.papers.paper_models import random_features, untrained


def test_the_blstm_is_torchs_on_each_unpadded_row():
    torch.manual_seed(0)
    ours, theirs = BLSTM(3, 4), nn.LSTM(3, 4, bidirectional=True)
    reverse = {f"{name}_reverse": weight for name, weight in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | reverse)
    x, lengths = torch.randn(3, 7, 3), torch.tensor([7, 1, 4])
    states = torch.cat(ours(x, torch.arange(7) < lengths[:, None]), -1)
    for row, length in enumerate(lengths):
        torch.testing.assert_close(states[row, :length], theirs(x[row, :length])[0])


def test_z_is_the_voice_and_then_the_words_weighed_by_confidence():
    model = untrained("reconstruction")
    row = random_features(model, 30, 6)
    doubted, wordless = replace(row, confidences=1 - row.confidences), type(row)(row.acoustic)
    acoustic, text = model.outputs([row, doubted, wordless]).latent.split([128, 128], 1)
    torch.testing.assert_close(acoustic, acoustic[:1].expand(3, -1))
    assert (text[0] - text[1]).abs().max() > 0.01 and not text[2].any()


def test_an_untrained_blstm_tells_a_restless_feature_from_a_slow_one_of_the_same_values():
    model = untrained("reconstruction")
    slow = np.zeros((60, 33), np.float16)
    slow[:, 5] = np.linspace(-2, 2, 60)
    batch = model.batch([Features(slow), Features(np.random.default_rng(0).permutation(slow))])
    v = model.network.acoustic.v(batch.acoustic, batch.frame_mask)
    largest = (v[1] - v[0]).abs().topk(3)
    assert set(largest.indices[:2].tolist()) == {32 + 5, 96 + 5} and largest.values[0] > 5 * largest.values[2]


def test_what_was_learnt_on_a_standardised_v_is_kept_in_the_weights():
    model = untrained("reconstruction")
    rows = [random_features(model, frames) for frames in (20, 30, 40)]
    plain = model.outputs(rows).latent
    with model.network.conditioned([model.batch(rows)]):
        conditioned = model.outputs(rows).latent
    assert conditioned.std(0).mean() > 10 * plain.std(0).mean()
    loaded = untrained("reconstruction")
    loaded.load_state_dict(model.state_dict())
    for one in (model, loaded):
        torch.testing.assert_close(one.outputs(rows).latent, conditioned, atol=1e-4, rtol=0)


def test_the_decision_is_the_lowest_normalised_error():
    model = untrained("reconstruction")
    outputs = model.outputs([random_features(model, 30, 6)])
    for label, reconstructor in zip(model.card.labels, model.bank, strict=True):
        reconstructor.mu.fill_(100)
        [verdict] = model.judge(outputs, "balanced")
        assert verdict.emotion == min(verdict.recon_errors, key=verdict.recon_errors.get) == label
        reconstructor.mu.fill_(1)
