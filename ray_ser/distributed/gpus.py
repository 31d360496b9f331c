"""Whether torch can use the GPUs that Ray counts. Ray also counts Apple's, and any beside a CPU build."""

from typing import Any

import ray


def gpu_problem() -> str | None:
    """Why torch cannot compute on the cluster's GPUs, or None. It waits for one, so Ray must count some."""
    # The driver may be a head without a GPU, so a worker has to try.
    probe: Any = ray.remote(num_cpus=0, num_gpus=0.01)(_try_gpu)
    return ray.get(probe.remote())


def _try_gpu() -> str | None:
    import torch

    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} is built without CUDA"
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None
