from dataclasses import replace

import numpy as np
import pytest
import soundfile
from starlette.testclient import TestClient

from ray_ser.records import Word
from ray_ser.review import desk
from ray_ser.review.app import make_app
from ray_ser.review.gate import Tokens
from tests.filled_output import FilledOutput

MARKUP = "<img src=x onerror=alert(1)><b id=injected>{{7*7}}"


class Site:
    """Three calls. The worst has a masked word from 12 to 13 s, and the calmest has lost its audio."""

    markup = MARKUP

    def __init__(self, folder, output=None):
        self.folder = folder
        self.tables = FilledOutput(output or folder / "output", ("agent", "queue", "note"))
        turn = self.tables.turn
        words = (
            Word("It", 10, 11, 1),
            Word("is", 11, 12, 1),
            Word("[number]", 12, 13, 1),
            Word("yes.", 13, 16, 1),
        )
        self.worst = self.tables.add(
            self.record("worst.wav"),
            turn(0, 4, None, "How can I help?", "agent"),
            turn(5, 9, text="About my bill.", confidence=0.4),
            replace(turn(10, 16, confidence=0.5), words=words),
            turn(40, 58, "angry", "I am closing my account!", signals=("cancellation",), dissatisfaction=0.9),
            reasons=["cancellation"],
            agent="Ann",
            queue="billing",
            language="en",
        )
        self.odd = self.tables.add(
            self.record(f"{MARKUP}.wav"),
            turn(1, 4, "angry", f"say {MARKUP}", confidence=0.6, signals=(MARKUP,)),
            reasons=[MARKUP],
            agent=f'">{MARKUP}',
            note=MARKUP,
            stored_text="redacted",
        )
        self.gone = self.tables.add(folder / "gone.wav", turn(1, 4, confidence=0.99), queue="loans")
        self.tables.fail(f"/{MARKUP}.mp3", "corrupt", MARKUP)

    def record(self, name, seconds=60):
        """A tone on each side, the customer's the higher."""
        tones = 0.3 * np.sin(2 * np.pi * np.outer(np.arange(seconds * 8000) / 8000, [700, 300]))
        soundfile.write(self.folder / name, tones, 8000)
        return self.folder / name

    def client(self, **options):
        tokens = Tokens()
        app = make_app(desk.Desk(self.tables.location, **options), tokens)
        client = TestClient(app, "http://127.0.0.1:8470")
        client.tokens = tokens
        assert client.get("/", params={"token": tokens.printed}).status_code == 200
        return client


@pytest.fixture(autouse=True)
def never_stale(monkeypatch):
    monkeypatch.setattr(desk, "LONGEST_STALE_S", 0)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def s3_site(tmp_path, s3_bucket):
    return Site(tmp_path, f"{s3_bucket}/output")


@pytest.fixture
def client(site):
    return site.client()
