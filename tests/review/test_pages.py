import re
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from ray_ser.cli import app
from ray_ser.review import call_pages
from tests.filled_output import FilledOutput

HTML = {"Accept": "text/html"}


def listed(client, query=""):
    return re.findall(r'class="listed" href="/calls/(\w+)', client.get(f"/?{query}").text)


def test_the_list_is_worst_first_and_follows_its_address(client, site, monkeypatch):
    assert listed(client) == [site.worst, site.odd, site.gone]
    for query in (
        "reason=cancellation",
        "is.queue=billing",
        "is.language=en",
        "q=BILL",
        "column=agent&value=ann",
    ):
        assert listed(client, query) == [site.worst]
    assert listed(client, "emotion=angry&until=2026-03-01") == [site.worst, site.odd]
    assert listed(client, "since=2026-03-01&tz=America/Lima") == []
    assert "About my <mark>bill</mark>." in client.get("/?q=bill").text
    monkeypatch.setattr(call_pages, "PAGE_CALLS", 2)
    assert listed(client, "page=2") == listed(client, "page=99") == [site.gone]


def test_a_wrong_address_is_explained(client):
    causes = {"/?since=soon": "not a date", "/trends?by=colour": "no column", "/calls/0": "no such call"}
    for address, cause in causes.items():
        answer = client.get(address, headers=HTML)
        assert answer.status_code in (400, 404) and cause in answer.text


def test_trends_give_the_file_that_summary_writes(client, site):
    out = site.folder / "summary.csv"
    CliRunner().invoke(app, ["summary", site.tables.location, "--by", "queue", "--out", str(out)])
    assert client.get("/summary.csv?by=queue").content == out.read_bytes()
    assert 'href="/?by=week&amp;since=2026-02-23&amp;until=2026-03-01"' in client.get("/trends?by=week").text


def test_an_output_without_calls_and_one_of_an_earlier_release(site):
    site.tables = FilledOutput(site.folder / "empty")
    client = site.client()
    shown = {
        "/": "No calls yet",
        "/trends": "No calls yet",
        "/label": "Nothing left",
        "/failed": "No recording",
    }
    assert all(text in client.get(path).text for path, text in shown.items())

    site.tables.location = str(Path(__file__).parents[1] / "released/0.2.0/output")
    client = site.client()
    [call, *others] = listed(client, "q=furious")
    shown = {
        f"/calls/{call}": "check my balance",
        "/trends": "Billing",
        "/label": "a.wav",
        "/failed": "empty.wav",
    }
    assert len(others) == 2
    for path, text in shown.items():
        page = client.get(path).text
        assert text in page and not re.search(r"\b(None|nan|NaT)\b", page)


def test_the_app_needs_neither_ray_nor_a_model(site):
    script = (
        "import sys, ray_ser.review.serve, ray_ser.review.desk as d;"
        f"assert d.Desk({site.tables.location!r}).call({site.odd!r}).sound().read(0, 0, 99).any();"
        f"assert d.Desk({site.tables.location!r}).call({site.worst!r}).silenced;"
        "assert not {'ray', 'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
