import pytest
import torch

from ray_ser.errors import UsageError
from ray_ser.models.catalogue import find_recipe
from ray_ser.models.model import EmotionModel
from tests.models.papers.paper_models import random_features, untrained

NAMES = ["reconstruction", "cnn-blstm", "vgg", "cnn-lstm", "two-stage", "two-stage:cnn-lstm+cnn-lstm"]


@pytest.mark.parametrize("name", NAMES)
def test_padding_and_neighbours_change_nothing(name):
    model = untrained(name)
    rows = [random_features(model, *size) for size in ((1, 0), (37, 5), (131, 1), (6, 11))]
    together = model.outputs(rows, [0, 0, 0, 1])
    for index, (row, kind) in enumerate(zip(rows, [0, 0, 0, 1], strict=True)):
        for field, alone in vars(model.outputs([row], [kind])).items():
            if alone is not None:
                torch.testing.assert_close(getattr(together, field)[index], alone[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["reconstruction", "two-stage:cnn-lstm+vgg"])
def test_a_saved_model_gives_the_same_probabilities(name, tmp_path):
    model = untrained(name)
    model.save(str(tmp_path))
    rows = [random_features(model, 20, 3)]
    before, after = (
        one.log_probabilities(one.outputs(rows)).exp() for one in (model, EmotionModel.load(str(tmp_path)))
    )
    torch.testing.assert_close(before, after, atol=0.002, rtol=0)


def test_an_unknown_pairing_lists_the_choices():
    with pytest.raises(UsageError, match=r"two-stage:CNN\+CNN, where CNN is one of cnn-blstm, vgg, cnn-lstm"):
        find_recipe("two-stage:vgg+resnet")
