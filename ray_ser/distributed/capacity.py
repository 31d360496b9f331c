"""How many workers a cluster has room for, or can scale up to."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import ray
from ray._private import state

UNLIMITED_SLOTS = 4096
"""Stands in for the size of a cluster whose autoscaler has no upper limit."""


def worker_slots(resource: Literal["CPU", "GPU"], share: float = 1, memory_bytes: int = 0) -> int:
    """Each worker takes one CPU or this `share` of a GPU, and this much of its node's memory."""
    if resource == "CPU" and (limit := cpu_limit(memory_bytes)):
        return limit
    present = sum(slots_by_node(resource, share, memory_bytes).values())
    groups = [group for group in _groups() if resource == "GPU" or not group.resources.get("GPU")]
    return max(present, _reachable(groups, resource, share, memory_bytes))


def slots_by_node(resource: Literal["CPU", "GPU"], share: float, memory_bytes: int) -> dict[str, int]:
    """On the nodes that are up now."""
    nodes = (node for node in ray.nodes() if node["Alive"])
    return {node["NodeID"]: _room(node["Resources"], resource, share, memory_bytes) for node in nodes}


def cpu_limit(memory_bytes: int = 0) -> int | None:
    """The most CPU workers that cannot make the autoscaler pay for a GPU machine. None if none can."""
    groups = _groups()
    if not any(group.resources.get("GPU") and group.max_count != group.min_count for group in groups):
        return None
    reachable = _reachable(
        [group for group in groups if not group.resources.get("GPU")], "CPU", 1, memory_bytes
    )
    # While its workers fill the cluster, Ray Data asks the autoscaler for room for one more.
    return max(reachable - 1, 1) if reachable else None


def _groups() -> Sequence[Any]:
    config = state.state.get_cluster_config()
    return config.node_group_configs if config else ()


def _reachable(groups: Sequence[Any], resource: str, share: float, memory_bytes: int) -> int:
    slots = sum(
        _room(group.resources, resource, share, memory_bytes)
        * (UNLIMITED_SLOTS if group.max_count < 0 else group.max_count)
        for group in groups
    )
    return min(slots, UNLIMITED_SLOTS)


def _room(resources: Mapping[str, float], resource: str, share: float, memory_bytes: int) -> int:
    # A share cannot span two GPUs.
    room = int(resources.get(resource, 0)) * int(1 / share)
    if memory_bytes and "memory" in resources:
        room = min(room, int(resources["memory"] // memory_bytes))
    return room
