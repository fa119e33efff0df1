"""The workbench: one page, whose scripts learn all else from /sparql, /explain and /status as any client would."""

import secrets
from pathlib import Path

from flask import Blueprint, Response, render_template

from boxql.store.names import LABELS
from boxql.store.snapshot import newest

# Nothing loads from elsewhere, and no string can become markup. The nonce is for the editor's own style sheet, and
# Chromium writes a style attribute whenever a selection is typed over.
POLICY = (
    "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'nonce-{nonce}'; style-src-attr 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def workbench(folder: Path) -> Blueprint:
    blueprint = Blueprint("workbench", __name__, "static", "/workbench", template_folder="templates")

    @blueprint.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        given = {"nonce": nonce, "prefixes": newest(folder).prefixes, "labels": [label.value for label in LABELS]}
        headers = {"Content-Security-Policy": POLICY.format(nonce=nonce), "Cache-Control": "no-cache"}
        return Response(render_template("workbench.html", given=given), headers=headers)

    return blueprint
