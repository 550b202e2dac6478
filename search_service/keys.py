"""Search keys: JSON Web Tokens, signed with HS256, whose filters limit all that their holder sees."""

import hashlib
import math
import os
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import filelock
import jwt
import msgspec
from msgspec import Meta

from course_ranking.request import MAX_FILTERS
from search_core.disk import Stamp, stamp_of
from search_core.errors import BadRequestError, SettingsError, UnauthorizedError
from search_core.home import Home, write_atomically
from search_core.restriction import Restriction
from search_service.live import LiveSearcher
from search_service.searcher import Searcher

SECRET_VARIABLE = "MOOCSEARCH_KEY_SECRET"
#: A cookie holds no more.
MAX_KEY = 4000
#: The size of the hash, below which RFC 7518 forbids a secret.
_MIN_SECRET = 32
_ALGORITHM = "HS256"
#: A key that is not among these only has its signature checked again.
_CACHED_KEYS = 4096


class _Claims(msgspec.Struct, omit_defaults=True):
    #: An empty list is refused, since a backend would make one for a user who may see nothing.
    filters: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_FILTERS)] | Literal["all"]
    jti: str | int | None = None
    nbf: float = 0
    exp: float = math.inf


class _Revoked(msgspec.Struct, frozen=True):
    digests: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Grant:
    """What a well-signed key says."""

    #: None shows every course that a request without a key could see.
    restriction: Restriction | None
    id: str | None
    #: Of the signed part, because a signature has several spellings.
    digest: str
    starts: float
    ends: float

    def narrow(self, searcher: Searcher) -> Searcher:
        return searcher.restricted(self.restriction) if self.restriction else searcher


class Keys:
    """A home's keys. Every check looks at its files, so a revocation holds at once for each server of the home."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._secret_file, self._revoked_file = home.path / "keys.secret", home.path / "keys.revoked"
        self._given_secret = os.environ.get(SECRET_VARIABLE, "").strip().encode()
        if self._given_secret:
            _check_secret(self._given_secret, SECRET_VARIABLE)

    def secret(self) -> str:
        """What a backend signs with. The home's is made when first asked for."""
        if not self._given_secret:
            self._home.secret(self._secret_file.name)
        return self._secret().decode()

    def mint(self, filters: Sequence[str] | Literal["all"], *, expires: timedelta | None = None, id: str = "") -> str:
        """Keys may share an `id`, by which they can be revoked together."""
        listed = (filters,) if isinstance(filters, str) else tuple(filters)
        if not 0 < len(listed) <= MAX_FILTERS:
            raise BadRequestError(f"A key has from 1 to {MAX_FILTERS} filters. Give one, such as tenant:a.")
        claims = _Claims(
            "all" if filters == "all" else tuple(sorted(Restriction.of(listed).filters)),
            id or secrets.token_urlsafe(12),
            exp=math.inf if expires is None else math.ceil(time.time() + expires.total_seconds()),
        )
        key = jwt.PyJWS().encode(msgspec.json.encode(claims), jwt.Key.from_secret(self.secret(), _ALGORITHM))
        if len(key) > MAX_KEY:
            raise BadRequestError(f"The key would be longer than {MAX_KEY:,} characters. Give it fewer filters.")
        return key

    def verify(self, key: str) -> Grant:
        grant = self._signed(key)
        if not grant.starts <= time.time() < grant.ends:
            raise UnauthorizedError("The search key has expired, or is not valid yet. Get a new one from the site.")
        revoked = _read_revoked(self._revoked_file, stamp_of(self._revoked_file))
        if grant.digest in revoked.digests or grant.id in revoked.ids:
            raise UnauthorizedError("The search key has been revoked. Get a new one from the site.")
        return grant

    def revoke(self, key: str) -> None:
        """Any key of this home, wherever it was minted. A mistyped one is refused, and does not pass for revoked."""
        self._add_revoked(_Revoked(digests=frozenset([self._signed(key.strip()).digest])))

    def revoke_id(self, id: str) -> None:
        """Every key with this id, later ones too."""
        self._add_revoked(_Revoked(ids=frozenset([id])))

    def revoke_all(self) -> None:
        """Replaces the secret, so backends need the new one."""
        if self._given_secret:
            raise SettingsError(f"The secret is in {SECRET_VARIABLE}. Change it there, and restart every server.")
        write_atomically(self._secret_file, secrets.token_hex(_MIN_SECRET).encode(), 0o600)

    def _secret(self) -> bytes:
        return self._given_secret or _read_secret(self._secret_file, stamp_of(self._secret_file))

    def _signed(self, key: str) -> Grant:
        if len(key) > MAX_KEY or not key.isascii() or not (secret := self._secret()):
            raise _not_valid()
        return _grant(key, secret)

    def _add_revoked(self, more: _Revoked) -> None:
        with filelock.FileLock(self._home.path / "keys.lock"):
            old = _read_revoked(self._revoked_file, stamp_of(self._revoked_file))
            both = _Revoked(old.digests | more.digests, old.ids | more.ids)
            write_atomically(self._revoked_file, msgspec.json.format(msgspec.json.encode(both, order="sorted")))


class KeyedSearcher(LiveSearcher):
    """A view of another through one key, which it checks at every use."""

    def __init__(self, live: LiveSearcher, key: str) -> None:
        self.home, self.settings, self._live = live.home, live.settings, live
        self._keys, self._key = Keys(live.home), key

    def current(self) -> Searcher:
        return self._keys.verify(self._key).narrow(self._live.current())


@lru_cache(_CACHED_KEYS)
def _grant(key: str, secret: bytes) -> Grant:
    try:
        payload = jwt.PyJWS().decode(key, jwt.Key.from_secret(secret, _ALGORITHM), [_ALGORITHM])
    except (jwt.PyJWTError, RecursionError):
        raise _not_valid() from None
    try:
        claims = msgspec.json.decode(payload, type=_Claims)
        restriction = None if claims.filters == "all" else Restriction.of(claims.filters)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, BadRequestError) as error:
        reason = str(error)[:200].rstrip(".")
        raise UnauthorizedError(f"The search key cannot be used: {reason}. Mint it as docs/keys.md says.") from None
    digest = hashlib.sha256(key.rpartition(".")[0].encode()).hexdigest()
    return Grant(restriction, None if claims.jti is None else str(claims.jti), digest, claims.nbf, claims.exp)


def _not_valid() -> UnauthorizedError:
    return UnauthorizedError("The search key is not valid here. Get a new one from the site.")


def _check_secret(secret: bytes, place: str) -> None:
    if len(secret) < _MIN_SECRET:
        raise SettingsError(f"{place} is too short. Give it {_MIN_SECRET} or more random characters.")


@lru_cache(8)
def _read_secret(file: Path, stamp: Stamp | None) -> bytes:
    """Empty for a home that has none, in which no key is valid."""
    if stamp is None:
        return b""
    _check_secret(secret := file.read_bytes().strip(), file.name)
    return secret


@lru_cache(8)
def _read_revoked(file: Path, stamp: Stamp | None) -> _Revoked:
    """While the list is damaged no key is accepted, since any could be on it."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Revoked) if stamp else _Revoked()
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise SettingsError(f"{file.name} is damaged. Mend it, or delete it and revoke all keys.") from None
