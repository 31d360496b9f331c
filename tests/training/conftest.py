import pytest

from ray_ser.training.options import TrainOptions
from ray_ser.training.runner import Runner
from ray_ser.training.train import train
from tests.voices import write_corpus


@pytest.fixture(scope="session")
def quick():
    return TrainOptions(encoder="tiny", asr="none", copies=1, epochs=6)


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    return Runner(str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def paced_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def trained(paced_corpus, quick, runner, tmp_path_factory):
    out = str(tmp_path_factory.mktemp("model"))
    train([paced_corpus], out, quick, runner)
    return out
