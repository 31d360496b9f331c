import numpy as np
import soundfile
from typer.testing import CliRunner

from ray_ser.cli import app


def test_report_with_options_from_a_file(archive, tmp_path):
    archive.add("/worst.wav", archive.turn(0, 20, "angry"), queue="billing")
    archive.add("/calm.wav", archive.turn(0, 20))
    settings = tmp_path / "ray-ser.toml"
    settings.write_text(f"[report]\nout = '{tmp_path}/page.html'\ncalls = 1\nby = ['queue']")
    result = CliRunner().invoke(app, ["report", archive.location, "--config", str(settings)])
    page = (tmp_path / "page.html").read_text()
    assert result.exit_code == 0 and "worst.wav" in page and "calm.wav" not in page


def test_export_labels_names_what_it_could_not_read(archive, tmp_path):
    soundfile.write(tmp_path / "call.wav", np.linspace(0, 0.5, 60 * 8000), 8000)
    for name in ("call.wav", "gone.wav"):
        archive.add(tmp_path / name, archive.turn(1, 3))
    result = CliRunner().invoke(app, ["export-labels", archive.location, "--out", str(tmp_path / "labels")])
    assert result.exit_code == 0 and "(1 to label)" in result.stdout and "gone.wav" in result.stderr
