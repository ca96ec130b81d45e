import json
import logging
import socket
import threading
from datetime import date
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from hearthline import alerts
from hearthline.alerts import Alert, send
from hearthline.errors import Refusal
from hearthline.findings import Outcome
from hearthline.settings import load_settings
from hearthline.settings.alerts import AlertSettings

MARCH = date(2026, 3, 1)
VOLUME = Outcome(
    name="volume",
    severity="critical",
    passed=False,
    observed="9 a day in <b>.csv",
    expected="60 to 150",
    remedy="Look for a missing file.",
)
STOPPED = Alert("failed", MARCH, "One check failed.", [VOLUME], served=date(2026, 2, 1))


@pytest.fixture
def webhook():
    """A server that keeps what is posted, refuses at /broken and never answers at /stuck."""
    posts, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/stuck":
                release.wait()
            posts.append(body | {"path": self.path})
            self.send_response(500 if self.path.startswith("/broken") else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"json://user:hunter2@127.0.0.1:{server.server_port}", posts
        release.set()
        server.shutdown()


def test_a_stopped_month_is_told_in_full(webhook):
    url, posts = webhook
    assert send(AlertSettings(urls=[url], base_url="https://air.example/"), STOPPED)
    [post] = posts
    assert (post["title"], post["type"]) == ("hearthline: 2026-03 was stopped", "failure")
    for text in (
        "volume (blocks)\nSeen: 9 a day in <b>.csv\nExpected: 60 to 150",
        "Look for a missing file.",
        "Analysts still see 2026-02.",
        "https://air.example/hearthline/months/2026-03/data-docs/index.html",
        "hearthline run 2026-03 --accept volume --reason",
    ):
        assert text in post["message"]


def test_mail():
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Handler(), hostname="127.0.0.1", port=port)
    server.start()
    try:
        url = f"mailto://127.0.0.1:{port}?from=hearthline@example.com&to=team@example.com"
        assert send(AlertSettings(urls=[url]), STOPPED)
    finally:
        server.stop()
    [mail] = received
    assert mail["Subject"] == "hearthline: 2026-03 was stopped"
    assert "Expected: 60 to 150" in mail.get_body(["plain"]).get_content()
    assert mail.get_content_type() == "text/plain"


def test_only_warnings_go_to_the_quieter_place(webhook):
    url, posts = webhook
    settings = AlertSettings(urls=[f"{url}/loud"], warning_urls=[f"{url}/quiet"])
    for kind in ("warning", "failed", "crashed", "overdue", "waiting", "recovered"):
        assert send(settings, Alert(kind, MARCH))
    assert [post["path"] for post in posts] == ["/quiet"] + ["/loud"] * 5
    assert len({post["title"] for post in posts}) == 6
    assert "months/2026-03/report.html" in posts[-1]["message"]


def test_warnings_follow_the_rest_unless_silenced(webhook):
    url, posts = webhook
    assert send(AlertSettings(urls=[url]), Alert("warning", MARCH))
    assert not send(AlertSettings(urls=[url], warning_urls=[]), Alert("warning", MARCH))
    assert len(posts) == 1


def test_broken_tables_get_no_offer_to_accept(webhook):
    url, posts = webhook
    broken = VOLUME.model_copy(update={"name": "one_household"})
    send(AlertSettings(urls=[url]), Alert("failed", MARCH, outcomes=[VOLUME, broken]))
    assert "--accept" not in posts[0]["message"]


def test_a_failing_destination_spares_the_others_and_its_secrets(webhook, caplog):
    url, posts = webhook
    caplog.set_level(logging.DEBUG)
    settings = AlertSettings(urls=[f"{url}/broken/hunter2", f"{url}/fine"])
    assert not send(settings, Alert("crashed", None, "The disk is full."))
    assert "/fine" in [post["path"] for post in posts]
    assert "did not reach" in caplog.text
    assert "hunter2" not in caplog.text + repr(settings) + settings.model_dump_json()


def test_a_silent_destination_is_given_up(webhook, monkeypatch):
    url, posts = webhook
    monkeypatch.setattr(alerts, "TIMEOUT_SECONDS", 0.2)
    assert not send(AlertSettings(urls=[f"{url}/stuck?rto=600"]), STOPPED)
    assert not posts


@pytest.mark.parametrize("name", ["urls", "warning_urls"])
@pytest.mark.parametrize("form", ["{}", '["{}"]'])
def test_the_environment_gives_a_list_or_one_url(monkeypatch, tmp_path, name, form):
    url = "mailto://mail.example.com?from=a@example.com&to=b@example.com,c@example.com"
    monkeypatch.setenv("HEARTHLINE_HOME", str(tmp_path))
    monkeypatch.setenv(f"HEARTHLINE_ALERTS__{name.upper()}", form.format(url))
    assert [u.get_secret_value() for u in getattr(load_settings().alerts, name)] == [url]


@pytest.mark.parametrize("value", ["nosuch://user:hunter2@host", "hunter2", '["json://hunter2'])
def test_an_unreadable_url_is_refused_without_being_shown(monkeypatch, tmp_path, caplog, value):
    monkeypatch.setenv("HEARTHLINE_HOME", str(tmp_path))
    monkeypatch.setenv("HEARTHLINE_ALERTS__URLS", value)
    with pytest.raises(Refusal, match="HEARTHLINE_ALERTS__URLS") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value) + caplog.text
