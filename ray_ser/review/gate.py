"""Who may come in: the holder of the link, at a loopback address, from the app's own pages."""

import re
import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port: a tunnel's need not be the server's. Any other name could be a stranger's DNS record.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::(\d{1,5}))?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; media-src 'self'; "
        "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Tokens:
    def __init__(self) -> None:
        self.printed = secrets.token_urlsafe(24)
        self._once: str | None = None

    def for_one_visit(self) -> str:
        """To start a browser with, since every user of the machine can read a command line."""
        self._once = secrets.token_urlsafe(24)
        return self._once

    def admit(self, token: str) -> bool:
        if self._once and secrets.compare_digest(token.encode(), self._once.encode()):
            self._once = None
            return True
        return secrets.compare_digest(token.encode(), self.printed.encode())


class Gate:
    """Stands before every page and file."""

    def __init__(self, app: ASGIApp, tokens: Tokens, refuse: Callable[[int, str, str], Response]) -> None:
        self._app, self._tokens, self._refuse = app, tokens, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, headers = Request(scope), dict(_HEADERS)
        host = _LOOPBACK.fullmatch(request.headers.get("host", ""))
        # Browsers send a host's cookies to all its ports, so two servers need two names.
        cookie = f"ray-ser-{host and host[1] or 80}"
        answer: ASGIApp = self._app
        if not host:
            answer = self._refuse(403, "Wrong address", "The app answers only at 127.0.0.1 or localhost.")
        elif _is_from_another_site(request):
            answer = self._refuse(403, "Refused", "This request came from another site's page.")
        elif self._tokens.admit(request.query_params.get("token", "")):
            headers["Set-Cookie"] = f"{cookie}={self._tokens.printed}; Path=/; HttpOnly; SameSite=Strict"
        elif not self._tokens.admit(request.cookies.get(cookie, "")):
            advice = "Open the link that “ray-ser review” printed. It is a new one each time the app starts."
            answer = self._refuse(401, "These calls are private", advice)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await answer(scope, receive, send_with_headers)


def _is_from_another_site(request: Request) -> bool:
    """Another site, or another port of this machine, may link to a page and do nothing else."""
    own = f"http://{request.headers['host']}"
    is_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    is_own = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    return request.headers.get("origin", own) != own or not (is_own or is_link)
