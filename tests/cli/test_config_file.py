from typing import Annotated, Literal

import pytest
import typer

from ray_ser import cli
from ray_ser.cli.config_file import with_config
from ray_ser.errors import UsageError


@pytest.fixture
def run(tmp_path):
    """Runs a small app with a settings file, and returns what its command was given."""

    def score(
        input: str,
        side: Literal["left", "right"] | None = None,
        score_agents: bool = False,
        workers: Annotated[int, typer.Option(min=1)] = 1,
    ):
        return given.update(side=side, score_agents=score_agents, workers=workers)

    def train(
        out: Annotated[str, typer.Option()],
        base: Annotated[str | None, typer.Option("--from")] = None,
        by: list[str] | None = None,
        workers: int = 1,
    ):
        return given.update(out=out, base=base, by=by, workers=workers)

    given = {}
    app = typer.Typer()
    for command in (score, train):
        app.command()(with_config(command))

    def run(settings, line="score calls"):
        file = tmp_path / "ray-ser.toml"
        file.write_bytes(settings if isinstance(settings, bytes) else settings.encode())
        given.clear()
        app([*line.split(), "--config", str(file)], standalone_mode=False)
        return given

    return run


def test_the_command_line_beats_the_table_which_beats_the_top(run):
    settings = 'workers = 2\nside = "left"\n[score]\nworkers = 3\nscore-agents = true\n'
    assert run(settings) == {"side": "left", "score_agents": True, "workers": 3}
    line = "score calls --workers 4 --side right --no-score-agents"
    assert run(settings, line) == {"side": "right", "score_agents": False, "workers": 4}
    assert run(settings, "train --out m")["workers"] == 2


def test_required_renamed_and_repeated_options(run):
    given = run('[train]\nout = "m2"\nfrom = "m1"\nby = ["queue", "site"]', "train")
    assert given == {"out": "m2", "base": "m1", "by": ["queue", "site"], "workers": 1}
    assert run('out = "m"\nby = "queue"', "train")["by"] == ["queue"]


@pytest.mark.parametrize(
    "settings", ["score_agents = true", "[Score]\r\nScore-Agents = true\r\n", '\ufeffscore-agents = "true"']
)
def test_spellings_that_people_use(run, settings):
    assert run(settings)["score_agents"] is True


@pytest.mark.parametrize("value", ["false", '"false"', '"no"', "0"])
def test_a_flag_that_is_off_stays_off(run, value):
    assert run(f"score-agents = {value}")["score_agents"] is False


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("wrokers = 2", "unknown option 'wrokers'; did you mean 'workers'"),
        ("[scoer]\nworkers = 2", "unknown command 'scoer'; did you mean 'score'"),
        ('[train]\nside = "left"', r"unknown option 'side' in \[train\]"),
        ('side = "middle"', "wrong value for side.*left"),
        ("workers = 0", "wrong value for workers"),
        ("workers = 2.5", "wrong value for workers"),
        ("workers = true", "workers takes a value"),
        ("workers = [1, 2]", "workers takes a single value"),
        ('score-agents = "maybe"', "wrong value for score-agents"),
        ("score_agents = true\nscore-agents = false", "set twice"),
        ("side = left", "not valid TOML.*line 1"),
        ("workers = 2".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_in_one_line(run, settings, cause):
    with pytest.raises(UsageError, match=f"ray-ser.toml: .*{cause}") as caught:
        run(settings)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("command", typer.main.get_command(cli.app).commands)
def test_every_command_takes_a_file(command, tmp_path):
    with pytest.raises(UsageError, match="missing.toml: no such file"):
        cli.app([command, "--config", str(tmp_path / "missing.toml")], standalone_mode=False)
