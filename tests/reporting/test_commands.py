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


def test_summary_prints_a_table_or_writes_a_file(archive, tmp_path):
    archive.add("/worst.wav", archive.turn(0, 20, "angry"), queue="billing")
    archive.add("/calm.wav", archive.turn(0, 20), queue="loans")
    command = [
        "summary",
        archive.location,
        "--by",
        "queue",
        "--until",
        "2026-03-01",
        "--where",
        "queue=loans",
    ]
    shown = CliRunner().invoke(app, command).stdout
    assert "loans" in shown and "billing" not in shown
    assert CliRunner().invoke(app, [*command, "--out", str(tmp_path / "queues.csv")]).exit_code == 0
    assert (tmp_path / "queues.csv").read_text().splitlines()[1].startswith('"loans",1,0,0.0,')
    assert ".csv or .xlsx" in str(CliRunner().invoke(app, [*command, "--out", "queues.pdf"]).exception)


def test_show_gives_each_reason_with_its_quote(archive):
    turns = [
        archive.turn(0, 5, text="Hardly ideal.", signals=("complaint",), dissatisfaction=0.6),
        archive.turn(65, 70, text="Close it.", signals=("cancellation", "complaint"), dissatisfaction=0.9),
    ]
    archive.add("/a.wav", *turns, duration=90, reasons=["cancellation", "complaint", "no_notice"])
    shown = CliRunner().invoke(app, ["show", archive.location]).stdout.splitlines()
    assert shown[1:3] == ['  cancellation, complaint at 1:05: "Close it."', "  no notice"]
