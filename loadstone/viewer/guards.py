"""Keep other sites out. Any page that the user has open can send requests to a port of their machine."""

import re

from flask import Response, request

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a browser would also withhold the Origin of our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def refuse_strangers() -> Response | None:
    headers = request.headers
    # Any port will do, since a tunnel may have another. A name that merely resolves to loopback will not.
    if not re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host := headers.get("Host", "").lower()):
        return _refusal("The viewer answers only at 127.0.0.1 and localhost.")
    only_reads = request.method in ("GET", "HEAD")
    is_ours = headers["Origin"] == f"http://{host}" if "Origin" in headers else only_reads
    is_embedded = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and (
        headers.get("Sec-Fetch-Dest") != "document"
    )
    return None if is_ours and not is_embedded else _refusal("The viewer answers only its own pages.")


def restrict(response: Response) -> Response:
    response.headers.update(HEADERS)
    return response


def _refusal(reason: str) -> Response:
    return Response(reason, 403, mimetype="text/plain")
