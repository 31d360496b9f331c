import json
import re
import shlex
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

from ray_ser.cli import app

ROOT = Path(__file__).parents[2]
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())
STACK = yaml.safe_load((ROOT / "deploy/aws.yaml").read_text())["Resources"]


def test_cluster_yaml_fits_rays_schema():
    jsonschema.validate(CLUSTER, json.loads((files("ray") / "autoscaler/ray-schema.json").read_text()))


def test_workers_scale_from_zero():
    cpu, gpu = (CLUSTER["available_node_types"][name] for name in ("cpu", "gpu"))
    assert cpu["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot"
    assert (cpu["min_workers"], gpu["min_workers"], gpu["resources"]["GPU"]) == (0, 0, 1)


def test_no_node_falls_back_on_rays_open_defaults():
    profiles = {r["Properties"].get("InstanceProfileName") for r in STACK.values()}
    for node in CLUSTER["available_node_types"].values():
        assert node["node_config"]["SecurityGroupIds"]
        assert node["node_config"]["IamInstanceProfile"]["Name"] in profiles
    assert "--dashboard-host=127.0.0.1" in CLUSTER["head_start_ray_commands"][-1]
    assert "0.0.0.0" not in json.dumps([CLUSTER, STACK])


def test_roles_name_their_actions_and_resources():
    policies = [STACK["ReadCallsAndKeepModels"]["Properties"], *STACK["HeadRole"]["Properties"]["Policies"]]
    for statement in (s for policy in policies for s in policy["PolicyDocument"]["Statement"]):
        assert not any("*" in action for action in statement["Action"])
        assert "*" not in statement["Resource"] or all(":Describe" in a for a in statement["Action"])


def test_every_node_may_decrypt_the_calls_but_only_through_s3():
    statements = STACK["ReadCallsAndKeepModels"]["Properties"]["PolicyDocument"]["Statement"]
    conditions = [each["Condition"]["StringLike"] for each in statements if "kms:Decrypt" in each["Action"]]
    assert all(condition["kms:ViaService"].startswith("s3.") for condition in conditions)
    assert "${CallsBucket}/*" in json.dumps([each["kms:EncryptionContext:aws:s3:arn"] for each in conditions])


@pytest.mark.parametrize("schedule", ["nightly.cron", "nightly-local.cron", "nightly-kuberay.yaml"])
def test_schedules_give_arguments_that_the_command_accepts(schedule):
    text = (ROOT / "jobs" / schedule).read_text()
    line = (
        text.splitlines()[-1]
        if "cron" in schedule
        else yaml.safe_load(text)["spec"]["jobTemplate"]["entrypoint"]
    )
    arguments = shlex.split(re.split(r"nightly(?:\.py)? ", line)[1])
    context = typer.main.get_command(app).commands["nightly"].make_context("nightly", arguments)
    assert context.params["input"].endswith("{YYYY}/{MM}/{DD}")
