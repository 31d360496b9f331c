import os
import subprocess
import sys

from tests.archive import score_inline, write_call

NAME = "a\x1b]0;title\x07\x1b[2J\r\x9b\u202e"


def test_no_command_sends_a_names_codes_to_the_terminal(tmp_path):
    source = write_call(tmp_path / "calls" / f"{NAME}.wav", 1)
    out = tmp_path / os.fsdecode(NAME.encode() + b"\xe9")
    score_inline(source, out)
    command = [sys.executable, "-m", "ray_ser", "forget", out, source, f"{NAME}.mp3"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONUTF8": "1"})
    assert result.returncode == 2
    for stream in (result.stdout.decode(), result.stderr.decode()):
        assert stream.removesuffix("\n").isprintable()
        assert r"a\x1b]0;title\x07\x1b[2J\r\x9b\u202e" in stream
