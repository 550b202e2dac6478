"""Who we are to the cluster. Secrets come from the environment or a file, and stay inside this module."""

import base64
import os
from pathlib import Path

from es_plugin.cluster.signing import aws_signer
from search_core.errors import SettingsError
from search_core.settings import Access


class Credentials:
    def __init__(self, settings: Access, key_scheme: str = "ApiKey") -> None:
        section = type(settings).__name__.lower()
        prefix = f"MOOCSEARCH_{section.upper()}_"
        self.how_to_log_in = f"{prefix}USERNAME and {prefix}PASSWORD, {prefix}API_KEY, or {section}.aws_region"
        username = os.environ.get(f"{prefix}USERNAME") or settings.username
        password = _secret(section, "password", settings.password_file)
        api_key = _secret(section, "api_key", settings.api_key_file)
        if sum(map(bool, (username or password, api_key, settings.aws_region))) > 1:
            raise SettingsError(f"Several ways to log in to the cluster are set. Keep one of {self.how_to_log_in}.")
        if bool(username) != bool(password):
            raise SettingsError(f"Half a login is set. Give both {prefix}USERNAME and {prefix}PASSWORD.")
        if not (api_key.isascii() and api_key.isprintable()):
            raise SettingsError("The API key has characters that no key has. Copy it again, on one line.")

        self._authorization = ""
        if username:
            self._authorization = f"Basic {_base64(f'{username}:{password}')}"
        elif key_scheme == "ApiKey" and ":" in api_key:  # Elasticsearch gives a key both as id:key and encoded
            self._authorization = f"ApiKey {_base64(api_key)}"
        elif api_key:
            self._authorization = f"{key_scheme} {api_key}"
        self._secrets = {password, api_key, api_key.partition(":")[2], self._authorization.partition(" ")[2]}
        self._signer = aws_signer(settings.aws_region) if settings.aws_region else None

    @property
    def has_secret(self) -> bool:
        """An AWS signature is none, since it holds for one host alone."""
        return bool(self._authorization)

    def login_headers(self) -> dict[str, str]:
        """Those of a password or an API key, which are the same for every request."""
        return {"Authorization": self._authorization} if self._authorization else {}

    def headers(self, method: str, url: str, body: bytes | None) -> dict[str, str]:
        """What logs one raw request in: the login's headers, or AWS's signature of its whole URL and body."""
        if self._signer is None:
            return self.login_headers()
        signed = self._signer.sign(method, url, body)
        self._secrets = {self._signer.credentials.secret_key, signed.get("X-Amz-Security-Token", "")}
        return signed

    def quoted(self, complaint: object) -> str:
        """On one short line and without our secrets, since a cluster or a gateway may quote the request."""
        text = str(complaint)
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        return " ".join(text.split())[:300].rstrip(".")


def _secret(section: str, name: str, file: str) -> str:
    if value := os.environ.get(f"moocsearch_{section}_{name}".upper()):
        return value
    try:
        return Path(file).expanduser().read_text("utf-8-sig").strip("\r\n") if file else ""
    except (OSError, UnicodeDecodeError):
        # The path is left out, in case the secret itself was put there.
        raise SettingsError(f"{section}.{name}_file cannot be read. Name a text file that holds it.") from None


def _base64(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()
