"""Who may ask: only a page that has the token, from this very address."""

import secrets
from collections.abc import Callable, Iterable
from typing import Any

from werkzeug import Request, Response
from werkzeug.utils import redirect

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
REFUSAL = "Open the address that `posteriori studio` printed. It is new at each start."
Application = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]


class Guard:
    """Serves an application under /TOKEN/. A cookie would go to every other port of this machine too.

    Other users can see a browser's command line, so it is opened with a `ticket`, which serves once.
    """

    def __init__(self, application: Application) -> None:
        self._application, self.token, self.ticket = (
            application,
            secrets.token_urlsafe(24),
            secrets.token_urlsafe(24),
        )
        self._tickets = [self.ticket]

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        def respond(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            return start_response(status, list((HEADERS | dict(headers)).items()), *more)

        return self._answerer(environ)(environ, respond)

    def _answerer(self, environ: dict[str, Any]) -> Application:
        first, slash, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if _is_local(Request(environ), opens_page=not rest):
            if _same(first, self.token) and slash:
                environ |= {"SCRIPT_NAME": f"/{first}", "PATH_INFO": f"/{rest}"}
                return self._application
            if _same(first, self.token) or (_same(first, self.ticket) and self._spend_ticket()):
                return redirect(f"/{self.token}/")
        return Response(REFUSAL, 403)

    def _spend_ticket(self) -> bool:
        try:
            return bool(self._tickets.pop())
        except IndexError:
            return False


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _is_local(request: Request, *, opens_page: bool) -> bool:
    """Another name for this address may be an attacker's. Another site may link to the page, and nothing else."""
    headers, host = request.headers, request.headers.get("Host", "")
    own_host = host.partition(":")[0] in (HOST, "localhost")
    own_origin = headers.get("Origin", f"http://{host}") == f"http://{host}"
    own_site = headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    link = opens_page and request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    return own_host and own_origin and (own_site or link)
