"""`key`."""

import re
import sys
from datetime import timedelta
from typing import Annotated

from typer import Option

from moocsearch import library
from moocsearch.commands.options import FiltersOption, HomeOption
from moocsearch.commands.terminal import complain, show
from search_core.errors import BadRequestError
from search_core.home import Home

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def key(
    filters: FiltersOption = None,
    all_courses: Annotated[bool, Option("--all-courses", help="Print a key that has no filter.")] = False,
    expires: Annotated[
        str | None, Option(metavar="TIME", help="How long it lasts: 90s, 15m, 12h, 30d.", show_default="for ever")
    ] = None,
    key_id: Annotated[str | None, Option("--id", metavar="ID", help="A name to revoke it by.")] = None,
    secret: Annotated[bool, Option("--secret", help="Print the secret that a backend signs keys with.")] = False,
    revoke: Annotated[str | None, Option(metavar="KEY", help="Revoke this key.")] = None,
    revoke_id: Annotated[str | None, Option(metavar="ID", help="Revoke every key with this id.")] = None,
    revoke_all: Annotated[bool, Option("--revoke-all", help="Revoke every key, by replacing the secret.")] = False,
    home: HomeOption = None,
) -> None:
    """Print a search key, whose holder sees only the courses that pass its filters, or revoke keys."""
    from search_service.keys import SECRET_VARIABLE

    if sum(map(bool, (filters, all_courses, secret, revoke, revoke_id, revoke_all))) != 1:
        raise BadRequestError(
            "Give one of --filter FIELD:VALUE, --all-courses, --secret, --revoke KEY, --revoke-id ID and --revoke-all."
        )
    if (expires is not None or key_id is not None) and not (filters or all_courses):
        raise BadRequestError("--expires and --id are for a new key. Leave them out, or use --revoke-id.")
    keys = library.keys(home)
    if secret:
        show(keys.secret())
    elif revoke:
        keys.revoke(revoke)
        show("The key is revoked.")
    elif revoke_id:
        keys.revoke_id(revoke_id)
        show(f"Every key with the id {revoke_id!r} is revoked, and so is any that gets it later.")
    elif revoke_all:
        keys.revoke_all()
        show(f"Every key is revoked, except on a server that has {SECRET_VARIABLE}. `--secret` prints the new secret.")
    else:
        lifetime = None if expires is None else _lifetime(expires)
        if filters:
            _check(filters, Home.locate(home))
        show(keys.mint(filters or "all", expires=lifetime, id=key_id or ""))


def _lifetime(text: str) -> timedelta:
    """A bare number is seconds."""
    if not (found := re.fullmatch(r"([1-9]\d{0,8}) ?([smhd]?)", text.strip())):
        raise BadRequestError(f"{text!r} is not a length of time. Write one such as 90s, 15m, 12h or 30d.")
    return timedelta(**{_UNITS[found[2] or "s"]: int(found[1])})


def _check(filters: list[str], home: Home) -> None:
    from search_core.edits.log import edited_bundle
    from search_core.restriction import Restriction

    restriction, bundle = Restriction.of(filters), edited_bundle(home)
    restriction.check(bundle)
    # A script may mint the key of a tenant that has no courses yet.
    if sys.stderr.isatty() and not restriction.allowed(bundle).any():
        complain("warning: No course passes these filters now. Check their spelling and case.")
