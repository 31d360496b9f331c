import numpy as np
import pytest
import torch
from numba import njit

from ray_ser.pretrained import decoding
from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.kernels import compiled, compiled_decoding, rowwise
from ray_ser.pretrained.kernels.int8_fbgemm import FbgemmLinear
from ray_ser.pretrained.kernels.quantise import (
    FEATURE_LEVELS,
    NARROW,
    NO_NORM,
    SPEECH_LEVELS,
    STEPS,
    quantise,
)
from ray_ser.pretrained.kernels.tiled_attention import BF16, FLOAT32
from ray_ser.pretrained.kernels.tiled_linear import Avx2Linear, Avx512Linear, NarrowAvx512Linear
from ray_ser.pretrained.kernels.tiles import Bf16Tile, FloatTile
from ray_ser.pretrained.sequences import Sequences, grouped

needs_int8 = pytest.mark.skipif(not Arithmetic.fastest().int8, reason="this machine has no int8 kernels")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[Avx512Linear, NarrowAvx512Linear, Avx2Linear, FbgemmLinear])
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
    quantise(rows, NO_NORM, NARROW, 0.0, levels)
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


@needs_int8
def test_a_layer_takes_its_norm_activation_and_residual_as_the_readable_one_does(int8):
    weight, bias, norm = torch.randn(700, 512) / 20, torch.randn(700), torch.randn(2, 512)
    inputs, onto = torch.randn(13, 512) * 3 + 1, torch.randn(13, 700)
    found, expected = (
        own.linear(weight, bias, norm, gelu=True)(inputs, onto) for own in (int8, Arithmetic())
    )
    assert relative_error(found - onto, expected - onto) < 0.03


@needs_int8
def test_an_unrounded_layer_and_its_activation_are_exact():
    weight, bias, inputs = torch.randn(128, 240) / 5, torch.randn(128), torch.randn(13, 240)
    expected = Arithmetic().unrounded_gelu(weight, bias)(inputs)
    torch.testing.assert_close(Arithmetic.fastest().unrounded_gelu(weight, bias)(inputs), expected)
    values = torch.cat([torch.linspace(-12, 12, 999), torch.tensor([-1e6, 1e6])])
    expected = torch.nn.functional.gelu(values)
    rowwise.gelu(values.numpy())
    torch.testing.assert_close(values, expected, atol=2e-6, rtol=1e-6)


@pytest.mark.skipif(not FloatTile.runs_here(), reason="this CPU lacks AVX-512")
def test_compiled_loops_use_whole_vectors():
    @njit(pipeline_class=compiled._WideCompiler)
    def square(values):
        for i in range(len(values)):
            values[i] *= values[i]

    square(np.ones(4, np.float32))
    assert "zmm" in square.inspect_asm(square.signatures[0])


def attended(arithmetic, qkv, lengths, bias):
    return arithmetic.attention(qkv, Sequences(lengths, bias))


def test_sequences_attend_together_as_they_do_alone():
    lengths, qkv, bias = [3, 40, 17], torch.randn(60, 3, 2, 8), torch.randn(60)
    parts = zip(qkv.split(lengths), bias.split(lengths), strict=True)
    alone = [attended(Arithmetic(), own, [len(own)], added) for own, added in parts]
    torch.testing.assert_close(attended(Arithmetic(), qkv, lengths, bias), torch.cat(alone))


@pytest.mark.parametrize(("words", "tile", "error"), [(BF16, Bf16Tile, 0.01), (FLOAT32, FloatTile, 1e-5)])
@pytest.mark.parametrize("lengths", [[1], [64], [100, 3, 301, 65]])
def test_tiled_attention_is_close_to_torchs_and_ignores_other_sequences(lengths, words, tile, error):
    if not tile.runs_here():
        pytest.skip(f"this CPU lacks {tile.FEATURE}")
    tiled = Arithmetic(attention_words=words)
    qkv, bias, last = torch.randn(sum(lengths), 3, 6, 64) / 2, torch.randn(sum(lengths)), lengths[-1]
    found = attended(tiled, qkv, lengths, bias)
    assert relative_error(found, attended(Arithmetic(), qkv, lengths, bias)) < error
    assert torch.equal(found[-last:], attended(tiled, qkv[-last:], [last], bias[-last:]))


def test_each_sequence_pairs_up_its_own_first_frames():
    states, longer, shorter = torch.arange(10.0)[:, None], [5, 2, 3], [3, 2, 2]
    paired = Sequences(longer, torch.zeros(10)).pair_up(states, Sequences(shorter, torch.zeros(7)))
    assert paired[:, 0].tolist() == [0.5, 2.5, 4, 5, 6, 7.5, 9]


def test_groups_keep_their_order_and_their_limit():
    assert list(grouped([2, 3, 9, 1, 4, 1], int, 5)) == [[2, 3], [9], [1, 4], [1]]


def test_int8_memory_attends_like_the_readable_one():
    kv, lengths = torch.randn(3, 130, 2, 2, 64), (130, 5, 64)
    rows, queries = torch.tensor([2, 0]), torch.randn(2, 128) / 4
    results, biases = [], list(map(torch.randn, lengths))
    for path in (decoding, compiled_decoding):
        memory = path.AudioMemory(biases, 2, 64, [1], Arithmetic())
        for row, length in enumerate(lengths):
            memory.fill(row, kv[row, :length])
        results.append(memory.attend(rows, queries))
    for expected, found in zip(*results, strict=True):
        assert relative_error(found, expected) < 0.03


@pytest.mark.parametrize("path", [decoding, compiled_decoding])
def test_a_row_attends_to_its_own_tokens_after_others_have_finished(path):
    qkv, memory = torch.randn(140, 3, 3, 2, 8) / 2, path.TextMemory(200, 3, 2, 8, Arithmetic())
    for step, rows in enumerate(map(torch.tensor, [[0, 1, 2]] * 40 + [[0, 2]] * 40 + [[2]] * 60)):
        mixed = memory.attend(step, rows, qkv[step, rows])
    assert relative_error(mixed[0], attended(Arithmetic(), qkv[:, 2], [140], torch.zeros(140))[-1]) < 0.01


def test_the_compiled_choice_of_a_token_is_the_readable_one():
    logits, bans = torch.randn(4, 1000) * 5, torch.zeros(1000)
    bans[logits.argmax(1)[:2]] = rowwise.NEVER
    torch.testing.assert_close(
        compiled_decoding.most_likely(logits, bans), decoding.most_likely(logits, bans)
    )
