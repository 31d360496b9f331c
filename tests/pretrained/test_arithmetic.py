import numpy as np
import pytest
import torch

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.attention_memory import AudioMemory, TextMemory
from ray_ser.pretrained.kernels.int8_attention import CompiledTextMemory, Int8AudioMemory
from ray_ser.pretrained.kernels.int8_fbgemm import FbgemmLinear
from ray_ser.pretrained.kernels.int8_linear import Avx2Linear, VnniLinear
from ray_ser.pretrained.kernels.quantise import FEATURE_LEVELS, NARROW, SPEECH_LEVELS, STEPS, quantise

needs_int8 = pytest.mark.skipif(not Arithmetic.fastest().int8, reason="this machine has no int8 kernels")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[VnniLinear, Avx2Linear, FbgemmLinear])
def kernel(request):
    if request.param is not FbgemmLinear and not request.param.TILE.runs_here():
        pytest.skip(f"this CPU lacks {request.param.TILE.FEATURE}")
    return Arithmetic(int8=request.param)


@pytest.fixture(params=[SPEECH_LEVELS, FEATURE_LEVELS], ids=["speech", "features"])
def int8(request, kernel):
    return kernel.for_features() if request.param is FEATURE_LEVELS else kernel


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


def awkward_rows(width):
    """Plain, shifted, constant, alternating and spiked rows: after the rotation, each shape of lane."""
    plain, signs = torch.randn(8, width), torch.randn(8, width).sign()
    spiked = plain + 1000 * torch.eye(width)[torch.randperm(width)[:8]]
    return torch.cat([plain, plain + 3, signs, spiked, torch.eye(width)[:3], torch.ones(1, width)])


@needs_int8
@pytest.mark.parametrize("shift", [0, 1, -1])
def test_int8_layer_is_close_to_float(int8, shift):
    weight, bias, inputs = torch.randn(96, 256), torch.randn(96), torch.randn(3, 7, 256) + shift
    expected = Arithmetic().linear(weight, bias)(inputs)
    assert relative_error(int8.linear(weight, bias)(inputs), expected) < 0.03


@needs_int8
@pytest.mark.parametrize("width", [64, 384, 2048])
def test_sums_equal_fbgemms_even_for_rows_times_themselves(int8, width):
    rows = awkward_rows(width)
    rows += torch.randn_like(rows) / 100  # The two round a tie apart.
    rows, bias = torch.cat([rows, -rows[1:]]), torch.randn(2 * len(rows) - 1)
    gaps = int8.linear(rows, bias)(rows) - FbgemmLinear(rows, bias, int8.levels)(rows)
    assert (gaps.abs() / torch.outer(rows.norm(dim=1), rows.norm(dim=1))).max() < 0.001
    assert gaps.abs().median() == 0


def test_no_two_lanes_can_overflow_16_bits():
    rows = awkward_rows(512).numpy()
    levels = np.empty_like(rows)
    quantise(rows, NARROW, 0.0, levels)
    levels = levels.round()
    assert np.abs(levels).max() == NARROW.peak
    assert 0.95 * 2**15 < np.square(levels).reshape(len(rows), STEPS, -1, 2).sum((1, 3)).max() < 2**15


@needs_int8
def test_features_keep_the_levels_that_released_models_were_trained_on(kernel):
    weight = torch.sin(torch.arange(3 * 64.0) ** 2).view(3, 64)
    found = kernel.for_features().linear(weight)(weight[0])
    assert found.tolist() == pytest.approx([31.50933, -0.01157, 2.15523], abs=1e-4)


@needs_int8
def test_a_row_of_zeros_gives_the_bias(int8):
    bias = torch.randn(8)
    assert torch.equal(int8.linear(torch.ones(8, 512), bias)(torch.zeros(1, 512))[0], bias)


@needs_int8
def test_a_row_gets_the_same_bits_in_any_batch(int8):
    layer = int8.linear(torch.randn(100, 128))
    rows = torch.randn(40, 128) * torch.logspace(-2, 2, 40)[:, None]
    assert torch.equal(layer(rows), torch.cat([layer(row[None]) for row in rows]))


@pytest.mark.parametrize("frames", [3, 100, 300])
def test_bf16_attention_is_close_to_float(frames):
    queries, keys, values = torch.randn(3, frames, 6, 16) / 2
    for bias in (None, torch.randn(frames)):
        found = Arithmetic(bf16_attention=True).attention(queries, keys, values, bias)
        assert relative_error(found, Arithmetic().attention(queries, keys, values, bias)) < 0.02


def test_int8_memory_attends_like_the_readable_one():
    keys, values = torch.randn(2, 3, 70, 2, 8)
    rows, queries = torch.tensor([2, 0]), torch.randn(2, 2, 8)
    results = []
    for memory in (AudioMemory((3, 2, 8, 90), Arithmetic()), Int8AudioMemory((3, 2, 8, 90))):
        for row, length in enumerate((70, 5, 33)):
            memory.fill(row, keys[row, :length], values[row, :length])
        results.append(memory.attend(rows, queries))
    for expected, found in zip(*results, strict=True):
        assert relative_error(found, expected) < 0.03


@pytest.mark.parametrize("kind", [TextMemory, CompiledTextMemory])
def test_a_row_attends_to_its_own_tokens_after_others_have_finished(kind):
    queries, keys, values = torch.randn(3, 4, 3, 2, 8)
    memory = kind((3, 2, 8, 9), Arithmetic())
    for step, rows in enumerate(map(torch.tensor, ([0, 1, 2], [0, 1, 2], [0, 2], [2]))):
        mixed = memory.attend(rows, queries[step, rows], keys[step, rows], values[step, rows])
    torch.testing.assert_close(mixed[0], Arithmetic().attention(queries[:, 2], keys[:, 2], values[:, 2])[-1])
