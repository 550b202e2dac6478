"""Who may use the console: a program that shows the token, or a browser that has signed in with it."""

import hashlib
import hmac
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

from flask import request, url_for
from itsdangerous import BadData, TimestampSigner
from werkzeug.exceptions import Forbidden
from werkzeug.wrappers import Response

from http_serving.flask_apps import check_token
from search_core.errors import SettingsError, UnauthorizedError
from search_core.home import Home

TOKEN_VARIABLE = "MOOCSEARCH_CONSOLE_TOKEN"
#: A random token of this length cannot be guessed over a network.
_MIN_LENGTH = 16
_COOKIE = "moocsearch_console"
#: A working day.
_LOGIN_SECONDS = 12 * 3600


def console_token() -> str:
    """Empty where the console is off."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if 0 < len(token) < _MIN_LENGTH:
        raise SettingsError(f"{TOKEN_VARIABLE} is too short. Give it {_MIN_LENGTH} or more random characters.")
    return token


class _EndedLogins:
    """A file for each, so that a copy of its cookie opens no server of the home, even after a restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        #: For a home that cannot be written.
        self._remembered = set[str]()

    def __contains__(self, proof: str) -> bool:
        return proof in self._remembered or self._path(proof).exists()

    def add(self, proof: str) -> None:
        self._remembered.add(proof)
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            self._path(proof).touch()
            for path in self._folder.iterdir():
                if path.stat().st_mtime < time.time() - _LOGIN_SECONDS:
                    path.unlink()

    def _path(self, proof: str) -> Path:
        return self._folder / hashlib.sha256(proof.encode()).hexdigest()


class Access:
    """The cookie is a signed random value. Forms repeat that value, which another site cannot read.

    Flask's own session would be opened for every request of the application, searches included.
    """

    def __init__(self, token: str, home: Home) -> None:
        self._ended = _EndedLogins(home.path / "signed-out")
        self.is_on = bool(token)
        self._token = token
        self._signer = TimestampSigner(token, salt=_COOKIE)

    def check(self) -> None:
        self._check_on()
        if request.authorization and request.authorization.type == "bearer":
            check_token(self._token, TOKEN_VARIABLE)
        elif not (proof := self.proof()):
            raise UnauthorizedError(f"Sign in, or send the server's {TOKEN_VARIABLE} as a bearer token.")
        elif request.method == "POST" and not _same(request.form.get("proof", ""), proof):
            raise Forbidden("This form is out of date, or came from another site. Reload the console and try again.")

    def proof(self) -> str:
        """Empty unless this browser has signed in."""
        try:
            proof = self._signer.unsign(request.cookies.get(_COOKIE, ""), _LOGIN_SECONDS).decode()
        except BadData:
            return ""
        return "" if proof in self._ended else proof

    def sign_in(self, token: str, response: Response) -> Response:
        self._check_on()
        if not _same(token.strip(), self._token):
            raise UnauthorizedError(f"That is not the token. Give the value of the server's {TOKEN_VARIABLE}.")
        value = self._signer.sign(secrets.token_urlsafe(16)).decode()
        # Behind a proxy that ends TLS, only the browser's Origin shows that it was used.
        secure = request.is_secure or (request.origin or "").startswith("https:")
        response.set_cookie(_COOKIE, value, path=root(), secure=secure, httponly=True, samesite="Strict")
        return response

    def sign_out(self, response: Response) -> Response:
        """It needs no valid login and no proof, so it cannot fail. Another site's request carries no cookie."""
        if proof := self.proof():
            self._ended.add(proof)
        response.delete_cookie(_COOKIE, path=root())
        return response

    def _check_on(self) -> None:
        if not self.is_on:
            raise UnauthorizedError(
                f"The console is off. Set {TOKEN_VARIABLE} to {_MIN_LENGTH} or more random characters, "
                "and start the server again."
            )


def root() -> str:
    return url_for("console.overview").removesuffix("/")


def _same(shown: str, secret: str) -> bool:
    return hmac.compare_digest(shown.encode(), secret.encode())
