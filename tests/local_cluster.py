"""A Ray cluster of several nodes on loopback. It lives in a child process, which obeys lines on its input."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


class LocalCluster:
    def __init__(self, process, environment):
        self._process = process
        self.pid = process.pid
        address, self.dashboard = self._reply().split()
        self.environment = environment | {"RAY_ADDRESS": address}

    def add_node(self):
        self._ask("add")

    def kill_node(self):
        """SIGKILL the oldest worker node."""
        self._ask("kill")

    def busy_workers(self):
        """How many scoring workers are in the middle of a shard."""
        return int(self._ask("busy"))

    def submit(self, job, *arguments):
        """Start `ray job submit` for one of the entry points in jobs/."""
        submit = ["job", "submit", "--address", f"http://{self.dashboard}", "--working-dir", ROOT / "jobs"]
        return subprocess.Popen(
            [Path(sys.executable).with_name("ray"), *submit, "--", sys.executable, job, *arguments],
            env={name: value for name, value in self.environment.items() if name != "RAY_ADDRESS"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        return self._reply()

    def _reply(self):
        for line in self._process.stdout:
            if line.startswith("done"):
                return line.removeprefix("done")
        raise RuntimeError("the cluster's process ended")


@contextmanager
def local_cluster(dashboard=False):
    """A head with one CPU. Each node that is added has one more."""
    with tempfile.TemporaryDirectory(prefix="rsc", dir="/tmp", ignore_cleanup_errors=True) as folder:
        # These keep Ray from asking the cloud metadata addresses, reporting usage, or leaving loopback.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}\n")
        cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        environment = os.environ | {
            "HOME": folder,
            "XDG_CACHE_HOME": cache,
            "PYTHONPATH": str(ROOT),
            "RAY_TMPDIR": folder,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_worker_niceness": "0",
            "GLOO_SOCKET_IFNAME": "lo",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        command = [sys.executable, "-m", "tests.local_cluster", *(["dashboard"] if dashboard else [])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # If it dies, Ray's reaper kills its whole process group, so it gets one of its own.
        with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
            try:
                yield LocalCluster(process, environment)
            finally:
                process.stdin.close()
                process.stdout.read()


def _serve(dashboard):
    from ray.cluster_utils import Cluster

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    head = {
        "include_dashboard": dashboard,
        "dashboard_host": "127.0.0.1",
        "dashboard_port": port,
        "dashboard_agent_listen_port": 0,
        # Notice a dead node within seconds.
        "_system_config": {"health_check_initial_delay_ms": 1000, "health_check_period_ms": 1000},
    }
    cluster = Cluster(initialize_head=True, head_node_args=head)
    nodes = []
    print("done", cluster.address, f"127.0.0.1:{port}", flush=True)
    for command in map(str.strip, sys.stdin):
        answer = ""
        if command == "add":
            nodes.append(cluster.add_node(dashboard_agent_listen_port=0))
        elif command == "kill":
            cluster.remove_node(nodes.pop(0), allow_graceful=False)
        else:
            # Ray puts a worker's running task in its process title.
            titles = subprocess.run(["ps", "-s", str(os.getpid()), "-ww", "-o", "args"], capture_output=True)
            answer = titles.stdout.count(b"ScoreShard)).submit")
        print("done", answer, flush=True)
    cluster.shutdown()


if __name__ == "__main__":
    _serve(dashboard="dashboard" in sys.argv)
