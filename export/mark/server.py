"""Serve the marking page on loopback, under a secret path that no other user or site can guess."""

import os
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from hereabouts.export.mark.editor import Editor
from hereabouts.export.mark.edits import Edit, Question
from hereabouts.models.errors import HereaboutsError

_FILES = {
    "": ("page.html", "text/html"),
    "page.css": ("page.css", "text/css"),
    "page.js": ("page.js", "text/javascript"),
}
_EDITS = {
    "mark": Editor.add_mark,
    "unmark": Editor.remove_mark,
    "label": Editor.add_label,
    "unlabel": Editor.remove_label,
}
_MAX_EDIT_BYTES = 2**16


class MarkServer(ThreadingTCPServer):
    """Unlike `HTTPServer`, this looks up no host name, which can take seconds on macOS."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use

    def __init__(self, clips: Path, port: int = 0) -> None:
        self.editor, self.lock = Editor(clips), threading.Lock()
        self.root = f"/{secrets.token_urlsafe(16)}/"
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise HereaboutsError(
                f"Port {port} cannot be used ({error.strerror}). Choose another, or leave it out."
            ) from error
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.root}"


class _Handler(BaseHTTPRequestHandler):
    server: MarkServer

    def do_GET(self) -> None:
        if not self.path.startswith(self.server.root):
            self._send(HTTPStatus.NOT_FOUND, b"Open the address that `hereabouts mark` printed.")
            return
        url = urlsplit(self.path)
        try:
            body, kind = self._answer(url.path.removeprefix(self.server.root), url.query)
        except Question as question:
            self._send(HTTPStatus.CONFLICT, msgspec.json.encode(question), "application/json")
        except HereaboutsError as error:
            self._send(HTTPStatus.BAD_REQUEST, str(error).encode(errors="replace"))
        except (LookupError, ValueError, msgspec.DecodeError):
            self._send(HTTPStatus.BAD_REQUEST, b"That request is not understood. Reload the page.")
        else:
            self._send(HTTPStatus.OK, body, kind)

    do_POST = do_GET

    def _answer(self, route: str, query: str) -> tuple[bytes, str]:
        editor, asked = self.server.editor, dict(parse_qsl(query))
        if route in _FILES:
            name, kind = _FILES[route]
            return resources.files("hereabouts.export.mark").joinpath(name).read_bytes(), kind
        # No lock: a frame held up by a slow save would let a box be drawn on the one before.
        if route == "frame":
            return editor.frame(asked["clip"], int(asked["index"])), "image/jpeg"
        with self.server.lock:
            if self.command == "POST":
                answer = self._change(route)
            else:
                answer = editor.overview() if route == "overview" else editor.view(asked["clip"])
        return msgspec.json.encode(answer), "application/json"

    def _change(self, route: str) -> dict[str, Any]:
        """Make an edit, or undo or redo one and return which."""
        editor = self.server.editor
        length = max(min(int(self.headers.get("Content-Length", 0)), _MAX_EDIT_BYTES), 0)
        body = self.rfile.read(length)
        if route in ("undo", "redo"):
            return {"step": editor.history.undo() if route == "undo" else editor.history.redo()}
        _EDITS[route](editor, msgspec.json.decode(body, type=Edit))
        return {}

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain") -> None:
        try:
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8" if "text" in kind else kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")  # frames stay out of the disk cache
            self.send_header("Content-Security-Policy", "default-src 'self'; img-src 'self' data:")
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the browser drops requests for frames that it has scrubbed past

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal quiet."""
