import torch

from ray_ser.models.words import WordsModel
from ray_ser.training.words.distil import averaged
from ray_ser.training.words.tuning import RANK


def test_pupils_are_averaged_by_what_they_change_and_not_by_their_factors():
    torch.manual_seed(0)
    up, down = torch.randn(48, RANK), torch.randn(RANK, 40)
    one = WordsModel.of({"a.up": up, "a.down": down, "head.bias": torch.zeros(2)})
    other = WordsModel.of({"a.up": -3 * up, "a.down": -down, "head.bias": torch.ones(2)})
    mean = averaged([one, other]).state()
    torch.testing.assert_close(mean["a.up"] @ mean["a.down"], 2 * up @ down, atol=0.1, rtol=0)
    assert mean["head.bias"].tolist() == [0.5, 0.5]
