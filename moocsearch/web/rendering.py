"""Chooses the language of a learner's page, and renders the page in it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from babel.core import get_global
from flask import Flask, Response, current_app, render_template, request
from jinja2 import Environment, nodes
from jinja2.compiler import CodeGenerator, Frame
from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

from course_ranking.request import LANGUAGE_TAG
from moocsearch.web.direction import direction, isolated
from moocsearch.web.icons import icon
from moocsearch.web.labels import Labels
from moocsearch.web.language import N_, Language
from moocsearch.web.parameters import asked_language
from moocsearch.web.po_files import load_languages
from search_core.errors import SettingsError
from search_core.home import Home
from search_core.settings import Server

#: The default of server.title. An operator's own title is looked up in the same way.
N_("Course search")


@dataclass(frozen=True)
class Edition:
    """The pages in one language. Each has templates of its own, because imported macros see only globals."""

    labels: Labels
    templates: Environment

    def render(self, name: str, status: int = 200, /, **context: Any) -> Response:
        page = render_template(self.templates.get_template(name), **context)
        return Response(page, status, {"Content-Language": self.labels.language.tag, "Vary": "Accept-Language"})


class _TranslatingCompiler(CodeGenerator):
    """Translates a message with no placeholder when its template is compiled, so that it costs a request nothing."""

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        match node:
            case nodes.Call(node=nodes.Name(name="_"), args=[nodes.Const(value=message)], kwargs=[]):
                translate: Any = self.environment.globals["_"]
                self.write(repr(translate(message)))
            case _:
                super().visit_Call(node, frame, forward_caller=forward_caller)


def add_editions(app: Flask, home: Home, settings: Server) -> None:
    editions = [_edition(app, language, settings) for language in load_languages(home.path / "locales")]
    by_tag = {edition.labels.language.tag.lower(): edition for edition in editions}
    # A site that has only pt_BR offers it to all who read Portuguese.
    for edition in editions:
        by_tag.setdefault(edition.labels.language.locale.language, edition)

    def nearest(tag: str) -> Edition | None:
        return next((by_tag[one] for one in _wider_tags(tag) if one in by_tag), None)

    fixed = nearest(settings.language)
    if settings.language and not fixed:
        tags = ", ".join(edition.labels.language.tag for edition in editions)
        raise SettingsError(
            f"server.language is {settings.language!r}, and the pages have no such translation. "
            f"Use one of {tags}, or add one as docs/languages.md describes."
        )

    @lru_cache(128)
    def choose(asked: str, header: str) -> Edition:
        accepted = [tag for tag, quality in parse_accept_header(header, LanguageAccept) if quality]
        return fixed or next(filter(None, map(nearest, [asked, *accepted])), editions[0])

    app.extensions["editions"] = choose


def edition() -> Edition:
    choose: Callable[[str, str], Edition] = current_app.extensions["editions"]
    return choose(asked_language(), request.headers.get("Accept-Language", ""))


def _wider_tags(tag: str) -> list[str]:
    """From zh-TW: zh-tw, zh-hant-tw, zh-hant and zh."""
    if not LANGUAGE_TAG.fullmatch(tag):
        return []
    parts = re.split("[-_]", tag.lower())
    likely = get_global("likely_subtags").get("_".join([parts[0], *map(str.upper, parts[1:])]), "").lower().split("_")
    longer = ["-".join(own[:end]) for own in (parts, likely) for end in range(len(own), 1, -1)]
    return [*longer, parts[0]] if parts[1:] else [parts[0], *longer]


def _edition(app: Flask, language: Language, settings: Server) -> Edition:
    templates, labels = app.jinja_env.overlay(), Labels(language)
    templates.code_generator_class = _TranslatingCompiler
    templates.globals = templates.globals | {
        "_": language.html,
        "ngettext": language.plural_html,
        "plural_forms": language.plural_forms,
        "language": language,
        "labels": labels,
        "asked_language": asked_language,
        "site_title": language.gettext(settings.title),
    }
    # Filters, because a template calls those directly, and a search page has hundreds of counts and values.
    templates.filters = templates.filters | {
        "number": language.number,
        "value_name": lambda value, field: labels.value_name(field, value),
        "direction": direction,
        "icon": icon,
        "bdi": isolated,
    }
    return Edition(labels, templates)
