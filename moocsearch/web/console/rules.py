"""The pages on which an operator lists, previews, adds and removes rules, and takes an edit back."""

from contextlib import suppress
from datetime import date

import msgspec
from flask import redirect, request, url_for
from werkzeug.wrappers import Response

from feedback_loop.playground.preview import preview
from feedback_loop.rule_edits import edit_rules, last_edit, undo
from moocsearch.web.console.context import Console, asked_period, form_field
from moocsearch.web.console.rule_form import rule_of
from search_core.errors import BadRequestError, EngineError, SettingsError, StoreError
from search_core.rules import MAX_BOOST, Rule, read_rules

#: A preview also tries so many of the most searched queries.
_POPULAR = 30


def add_routes(console: Console) -> None:
    routes, home, live = console.routes, console.home, console.live

    def to_the_list() -> Response:
        console.take_up_changes()
        return redirect(url_for(".rules", q=request.form.get("try") or None), 303)

    def popular() -> list[str]:
        """A rule must be possible while the events cannot be read."""
        with suppress(StoreError, EngineError):
            return [str(row[0]) for row in console.overviews.of(asked_period()).tables["top"].rows[:_POPULAR]]
        return []

    @routes.get("/rules")
    def rules() -> str:
        listed = None
        with suppress(SettingsError):  # every page says why
            listed = [(rule, msgspec.json.encode(rule).decode()) for rule in read_rules(home.rules_file)]
        bundle, edit = live.current().bundle, last_edit(home)
        return console.page("rules", rules=listed, edit=edit, today=date.today(), course_with=bundle.course_with)

    @routes.get("/rules/new")
    def new_rule() -> str:
        rule, shown, fault, pipeline = None, None, "", live.current().pipeline
        if "preview" in request.args:
            try:
                rule = rule_of(request.args)
                own = request.args.get("try", "").strip() or rule.condition or next(iter(rule.words), "")
                shown = preview(pipeline, rule, filter(None, [own, *popular()]))
            except BadRequestError as error:
                fault = str(error)
        fields, today = pipeline.view.fields, date.today()
        return console.page("rule", rule=rule, preview=shown, fault=fault, fields=fields, today=today, most=MAX_BOOST)

    @routes.post("/rules")
    def add_rule() -> Response:
        edit_rules(home, add=[rule_of(request.form)])
        return to_the_list()

    @routes.post("/rules/remove")
    def remove_rule() -> Response:
        try:
            rule = msgspec.json.decode(form_field("rule", "the rule as JSON"), type=Rule)
        except msgspec.DecodeError:
            raise BadRequestError("That is not a rule. Press Remove beside one in the list.") from None
        edit_rules(home, remove=[rule])
        return to_the_list()

    @routes.post("/rules/undo")
    def undo_edit() -> Response:
        undo(home, form_field("expected", "the edit to undo"))
        return to_the_list()
