import pytest
import torch
from torch import nn
from torch.nn import functional as F

from ray_ser.features.extractor import Features
from ray_ser.models.network import SPEECH, VOCAL, Targets
from ray_ser.models.papers.cnn_blocks import Block
from ray_ser.models.papers.cnns import CnnBlstm, Vgg
from ray_ser.models.papers.other_voices import as_other_voices
from tests.models.papers.paper_models import LABELS, random_features, untrained

STAGE_ONE = ("speech", "neutral sound", "laugh", "cry")


def test_a_block_is_convolution_norm_elu_and_pooling_on_each_segment():
    torch.manual_seed(0)
    block = Block((2, 3, 5), pool=4, normalised=True).eval()
    nn.init.normal_(block.norm.weight)
    maps = [torch.randn(length, 9, 2) for length in (1, 8, 13)]
    for one, result in zip(maps, block(maps), strict=True):
        image = block.convolutions[1](F.elu(block.convolutions[0](one.permute(2, 0, 1))))
        image = block.norm(image.flatten(1)[None]).view_as(image)
        torch.testing.assert_close(result, F.max_pool2d(F.elu(image), 4, ceil_mode=True).permute(1, 2, 0))


@pytest.mark.parametrize(("channels", "pool", "is_first"), [(1, 2, True), (1, 2, False), (6, 4, False)])
def test_a_blocks_gradients_are_autograds(channels, pool, is_first):
    torch.manual_seed(0)
    block = Block((channels, 5), pool)
    maps = [torch.randn(length, 9, channels, requires_grad=not is_first) for length in (1, 8, 500)]
    inputs = [*block.parameters(), *([] if is_first else maps)]
    plain = [F.max_pool2d(block.convolutions[0](one.permute(2, 0, 1)), pool, ceil_mode=True) for one in maps]
    ours, theirs = (
        torch.autograd.grad(sum(one.sin().sum() for one in results), inputs)
        for results in (block(maps), map(F.elu, plain))
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


def test_the_layers_are_the_papers():
    maps, shapes = [torch.zeros(128, 128, 1)], []
    for block in CnnBlstm(6).blocks:
        maps = block(maps)
        shapes.append(tuple(maps[0].shape))
    assert shapes == [(64, 64, 64), (16, 16, 128), (4, 4, 256), (1, 1, 512)]
    layers = list(Vgg(6).modules())
    assert sum(isinstance(layer, nn.Conv2d) for layer in layers) == 7
    assert [layer.out_features for layer in layers if isinstance(layer, nn.Linear)] == [256, 128, 6]


def test_grown_convolutions_cannot_saturate_the_blstm():
    torch.manual_seed(0)
    cnn, given = CnnBlstm(6).eval(), []
    cnn.blstm.register_forward_pre_hook(lambda _, inputs: given.append(inputs[0]))
    cnn.blocks[-1].convolutions[0].weight.data *= 1000
    cnn([torch.randn(20, 161)])
    assert 0.1 < given[0].std() < 1.1


def test_another_voice_is_the_same_clip_stretched_shifted_and_begun_later():
    torch.manual_seed(0)
    lengths = torch.tensor([1, 3, 40] * 20)
    frames = torch.zeros(60, 40, 161)
    frames[..., 100] = frames[..., 150] = 100 + 10 * torch.arange(40)
    varied, mask = as_other_voices(frames, torch.arange(40) < lengths[:, None])
    starts = lengths - mask.sum(1)
    assert (starts < lengths).all() and set(starts.tolist()) == set(range(8))
    torch.testing.assert_close(varied[:, 0, 150], 100.0 + 10 * starts, atol=2, rtol=0)
    peaks, bands = varied[:, 0, :128].max(1)
    assert 90 <= bands[peaks > 50].min() < 96 and 104 < bands[peaks > 50].max() <= 112


def test_segments_of_300_frames_vote_by_their_length():
    model = untrained("vgg:mel")
    frames = random_features(model, 400).acoustic
    frames[300:] *= 4
    parts = (frames, frames[:300], frames[300:], frames[:309])
    whole, first, rest, with_crumb = model.outputs([Features(part) for part in parts]).logits.exp()
    assert (first - rest).abs().max() > 0.01
    torch.testing.assert_close(whole, 0.75 * first + 0.25 * rest)
    torch.testing.assert_close(with_crumb, first)


@pytest.mark.parametrize(("name", "changes"), [("vgg", True), ("vgg:mel", False)])
def test_a_mel_recipe_reads_only_the_mel_bands(name, changes):
    model = untrained(name)
    frames = random_features(model, 16).acoustic
    other = frames.copy()
    other[:, 128:] = 3
    logits = model.outputs([Features(frames), Features(other)]).logits
    assert bool((logits[0] - logits[1]).abs().max() > 1e-4) == changes


def answering(stage_one, stage_two):
    model = untrained("two-stage:cnn-lstm+vgg")
    for stage, probabilities in ((model.network.first, stage_one), (model.network.second, stage_two)):
        nn.init.zeros_(stage.cnn.dense[-1].weight)
        stage.cnn.dense[-1].bias.data = torch.tensor(probabilities).log()
    return model


@pytest.mark.parametrize(
    ("stage_one", "kind", "emotion"),
    [
        ((0.35, 0.1, 0.3, 0.25), SPEECH, "angry"),
        ((0.3, 0.35, 0.2, 0.15), VOCAL, "neutral"),
        ((0.3, 0.2, 0.35, 0.15), VOCAL, "happy"),
        ((0.3, 0.2, 0.15, 0.35), VOCAL, "sad"),
    ],
)
def test_stage_ones_likeliest_class_decides_the_route(stage_one, kind, emotion):
    model = answering(stage_one, (0.4, 0.3, 0.2, 0.1))
    outputs = model.outputs([random_features(model, 8)])
    assert outputs.kind_logits.argmax() == kind and LABELS[outputs.logits.argmax()] == emotion
    assert outputs.logits.exp().sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("label", "kind", "taught", "second_learns"),
    [("sad", VOCAL, "cry", False), ("sad", SPEECH, "speech", True), ("angry", VOCAL, "speech", True)],
)
def test_what_each_stage_is_taught(label, kind, taught, second_learns):
    model = answering([0.25] * 4, [0.25] * 4)
    targets = Targets(torch.tensor([LABELS.index(label)]), torch.tensor([kind]), torch.ones(1))
    model.network.losses(model.batch([random_features(model, 8)]), targets).sum().backward()
    first, second = (stage.cnn.dense[-1].bias.grad for stage in (model.network.first, model.network.second))
    assert STAGE_ONE[first.argmin()] == taught
    assert (second is not None and LABELS[second.argmin()] == label) == second_learns


def test_without_vocal_sounds_there_is_no_first_stage():
    model = untrained("two-stage", kinds=("speech",))
    assert model.outputs([random_features(model, 8)]).kind_logits is None
