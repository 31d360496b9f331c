import pytest
import torch

from ray_ser.pretrained.arithmetic import Arithmetic
from ray_ser.pretrained.attention_memory import new_memory

INT8 = Arithmetic(int8=True)
needs_int8 = pytest.mark.skipif(not Arithmetic.fastest().int8, reason="this machine has no int8 kernels")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


@needs_int8
@pytest.mark.parametrize("shift", [0, 1, -1])
def test_int8_layer_is_close_to_float(shift):
    weight, bias, inputs = torch.randn(96, 256), torch.randn(96), torch.randn(3, 7, 256) + shift
    expected = Arithmetic().linear(weight, bias)(inputs)
    assert relative_error(INT8.linear(weight, bias)(inputs), expected) < 0.03


@needs_int8
def test_int8_layer_does_not_saturate_on_extreme_rows():
    assert INT8.linear(torch.ones(8, 512))(torch.ones(1, 512)).tolist() == [
        pytest.approx([512] * 8, rel=1e-3)
    ]
    assert INT8.linear(torch.ones(8, 512))(torch.zeros(1, 512)).abs().max() == 0


@needs_int8
def test_a_row_gets_the_same_bits_in_any_batch():
    layer, rows = (
        INT8.linear(torch.randn(100, 128)),
        torch.randn(40, 128) * torch.logspace(-2, 2, 40)[:, None],
    )
    assert torch.equal(layer(rows), torch.cat([layer(row[None]) for row in rows]))


@pytest.mark.parametrize("frames", [3, 100, 300])
def test_bf16_attention_is_close_to_float(frames):
    queries, keys, values = torch.randn(3, frames, 6, 16) / 2
    for bias in (None, torch.randn(frames)):
        found = Arithmetic(bf16_attention=True).attention(queries, keys, values, bias)
        assert relative_error(found, Arithmetic().attention(queries, keys, values, bias)) < 0.02


@pytest.mark.parametrize("filled_once", [True, False])
def test_compact_memory_attends_like_the_readable_one(filled_once):
    keys, values = torch.randn(2, 3, 70, 2, 8)
    rows, queries = torch.tensor([2, 0]), torch.randn(2, 2, 8)
    results = []
    for arithmetic in (Arithmetic(), INT8):
        memory = new_memory((3, 2, 8, 90), arithmetic, filled_once)
        if filled_once:
            for row, length in enumerate((70, 5, 33)):
                memory.fill(row, keys[row, :length], values[row, :length])
        else:
            for step in range(9):
                memory.append(rows, keys[rows, step], values[rows, step])
        results.append(memory.attend(rows, queries))
    for expected, found in zip(*results, strict=True):
        assert relative_error(found, expected) < (0.03 if filled_once else 1e-4)
