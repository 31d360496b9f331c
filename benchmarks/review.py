"""How long `ray-ser review` takes to answer on a generated archive, and to sound an hour-long call.

python benchmarks/review.py [--calls N] [--per-call N] [--keep FOLDER]

Each request is made once, so nothing is cached for it. Needs ffmpeg.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import psutil
from generated_output import generate, generate_call, tabulate, write_part

from ray_ser.audio.decode import Decoder
from ray_ser.inputs.recording import recording_id
from ray_ser.records import SAMPLE_RATE

CODECS = {
    "mulaw.wav": "-c:a pcm_mulaw",
    "adpcm.wav": "-c:a adpcm_ima_wav",
    "hour.mp3": "-q:a 7 -compression_level 9 -write_xing 0",
    "hour.opus": "-b:a 16k -compression_level 0",
    "hour.m4a": "-b:a 16k -aac_coder fast",
    "hour.flac": "-compression_level 0",
}
PAGES = {
    "list": "/",
    "list, filtered": "/?reason=complaint&is.queue=fraud&since=2026-07-01&tz=America/Chicago",
    "list, last page": "/?page=999999",
    "call": f"/calls/{recording_id('/calls/call-0002007.wav')}",
    "search, found nowhere": "/?q=solicitor",
    "search, found in most calls": "/?q=the",
    "search, several words": "/?q=third time called",
    "search, a phrase": '/?q="I am calling about my"',
    "trends": "/trends?since=2026-07-01",
    "failed": "/failed",
}


def add_long_calls(output: Path) -> None:
    sample, rng = Path(__file__).parents[1] / "examples/call.wav", np.random.default_rng(0)
    sources, calls = [output / name for name in CODECS], []
    with Decoder() as decoder:
        for source in sources:
            looped = ["-stream_loop", "-1", "-i", sample, "-t", "3600"]
            subprocess.run(
                ["ffmpeg", "-v", "error", *looped, *CODECS[source.name].split(), source], check=True
            )
            with decoder.decode(source, source.name) as audio:
                calls.append(generate_call(50, rng, audio.info.duration_s))
    write_part(output, 99_999_999, list(map(str, sources)), tabulate(calls))


def measure(output: Path) -> None:
    command = [sys.executable, "-m", "ray_ser", "review", output, "--port", "0", "--no-browser"]
    server = psutil.Popen(command, stdout=subprocess.PIPE, text=True)
    last = time.perf_counter(), 0.0

    def lap(what: str) -> None:
        nonlocal last
        now = time.perf_counter(), sum(server.cpu_times()[:2])
        print(f"{what:32}{now[0] - last[0]:7.2f} s{now[1] - last[1]:7.2f} s of CPU", flush=True)
        last = now

    try:
        link = server.stdout.readline().strip()
        lap("start")
        with httpx.Client(base_url=link.partition("/?")[0], timeout=600, trust_env=False) as client:
            client.get(link).raise_for_status()
            lap("first page")
            for name, address in PAGES.items():
                client.get(address).raise_for_status()
                lap(name)
            for name in CODECS:
                call = f"/calls/{recording_id(str(output / name))}"
                client.get(call).raise_for_status()
                lap(f"{name}: page")
                for first in (0, 50 * 60 * 2 * SAMPLE_RATE):
                    wanted = {"Range": f"bytes={first}-{first + 10 * 2 * SAMPLE_RATE}"}
                    client.get(f"{call}/audio.wav", headers=wanted).raise_for_status()
                lap(f"{name}: 10 s from 50:00")
            print(f"memory: {server.memory_info().rss / 1e9:.2f} GB")
            while "Choosing" in client.get("/label").text:
                pass
            lap("labelling queue")
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--per-call", type=int, default=50, help="segments in a call")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the tables and the audio between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        output = (args.keep or Path(scratch)).absolute()
        if not (output / "segments").exists():
            generate(output, args.calls, args.per_call)
        if not (output / "mulaw.wav").exists():
            add_long_calls(output)
        measure(output)


if __name__ == "__main__":
    main()
