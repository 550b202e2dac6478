"""Who we are to the cluster. Secrets come from the environment or a file, and stay inside this module."""

import base64
import hashlib
import os
from pathlib import Path
from typing import Any

from search_core.errors import EngineError, SettingsError
from search_core.settings import Access


class Credentials:
    def __init__(self, settings: Access) -> None:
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
        elif api_key:  # Elasticsearch gives a key both as id:key and encoded
            self._authorization = f"ApiKey {_base64(api_key) if ':' in api_key else api_key}"
        self._secrets = {password, api_key, api_key.partition(":")[2], self._authorization.partition(" ")[2]}
        self._settings = settings
        self._aws = _aws_identity() if settings.aws_region else None

    @property
    def has_secret(self) -> bool:
        """An AWS signature is none, since it holds for one host alone."""
        return bool(self._authorization)

    def headers(self, method: str, url: str, body: bytes | None) -> dict[str, str]:
        if self._aws is None:
            return {"Authorization": self._authorization} if self._authorization else {}
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        identity = self._aws.get_frozen_credentials()
        self._secrets = {identity.secret_key, identity.token}
        request = AWSRequest(method, url, {"X-Amz-Content-SHA256": hashlib.sha256(body or b"").hexdigest()}, body)
        SigV4Auth(identity, "es", self._settings.aws_region).add_auth(request)
        return dict(request.headers)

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


def _aws_identity() -> Any:
    import botocore.exceptions
    import botocore.session

    try:
        identity = botocore.session.get_session().get_credentials()
    except botocore.exceptions.BotoCoreError:
        identity = None
    if identity is None:
        raise EngineError("No AWS credentials were found. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret key.")
    return identity
