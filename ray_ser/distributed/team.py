"""A training loop's view of the Ray Train workers that it runs among."""

import os
import socket
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
import ray.train.torch
import torch
from ray.train.backend import Backend
from torch import Tensor, distributed

from ray_ser.training.team import Team

_STATE = "state.pt"


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor) -> Tensor:
        total = own.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _Total.forward(ctx, *gradients)


class RayTeam(Team):
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        context = ray.train.get_context()
        self.rank, self.size = context.get_world_rank(), context.get_world_size()

    @property
    def device(self) -> torch.device:
        return ray.train.torch.get_device()

    def total(self, own: Tensor) -> Tensor:
        return _Total.apply(own)

    def gather[T](self, own: T) -> list[T]:
        shares = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(shares, own)
        return shares

    def finish_epoch(self, epoch: int, state: dict[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = None
            if self.rank == 0:
                torch.save(state, Path(folder, _STATE))
                checkpoint = ray.train.Checkpoint.from_directory(folder)
            ray.train.report({"epoch": epoch}, checkpoint)

    def resume(self) -> dict[str, Any] | None:
        if (checkpoint := ray.train.get_checkpoint()) is None:
            return None
        with checkpoint.as_directory() as folder:
            return torch.load(Path(folder, _STATE), map_location="cpu", weights_only=True)


@dataclass
class LoopbackConfig(ray.train.torch.TorchConfig):
    """Workers on one machine meet through a file, since torch's TCP store listens on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _LoopbackBackend


class _LoopbackBackend(Backend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        if len(worker_group) > 1:
            worker_group.execute(_meet, Path(backend_config.folder, uuid.uuid4().hex).as_uri())


def _meet(address: str) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = next(
        name for _, name in socket.if_nameindex() if name.startswith("lo")
    )
    context = ray.train.get_context()
    distributed.init_process_group(
        "gloo", address, rank=context.get_world_rank(), world_size=context.get_world_size()
    )
