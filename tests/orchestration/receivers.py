"""A mail server and a chat server on loopback, which keep the alerts that they are sent."""

import json
import re
import threading
from contextlib import ExitStack, contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer

from aiosmtpd.controller import Controller

from tests.orchestration.stack import free_port


class Receivers:
    def __init__(self):
        self.mails, self.posts = [], []
        self.mail_port, self.chat_port = free_port(), None

    @property
    def urls(self):
        """Apprise can't send slack:// elsewhere. Mattermost's webhooks have Slack's shape."""
        return [
            f"mailto://127.0.0.1:{self.mail_port}?from=hearthline@example.com&to=team@example.com",
            f"mmost://127.0.0.1:{self.chat_port}/token",
        ]

    @property
    def titles(self):
        return [mail["Subject"] for mail in self.mails]

    def texts(self, title):
        """The mails, and then the chat messages, that have this title."""
        bodies = [mail.get_body(["plain"]).get_content() for mail in self.mails]
        return [text for text in (*bodies, *(post["text"] for post in self.posts)) if title in text]

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def receiving():
    received = Receivers()

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            received.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    with ExitStack() as stack:
        chat = stack.enter_context(HTTPServer(("127.0.0.1", 0), Chat))
        received.chat_port = chat.server_port
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        stack.callback(chat.shutdown)
        mail = Controller(received, "127.0.0.1", received.mail_port, server_hostname="localhost")
        mail.start()
        stack.callback(mail.stop)
        yield received


def links_in(text):
    return re.findall(r"http://[^\s|>]+", text)
