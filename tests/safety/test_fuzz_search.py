import msgspec
import pytest
import schemathesis
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from course_ranking.request import MAX_TEXT
from moocsearch.web.openapi import describe_api
from search_core.errors import BadRequestError, NotFoundError

QUICK = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
PIECES = [
    *'()"“”«»-*: \t\n\0\x1b\u0301\u200b\u202e\ud800\udcffİßﬁ²½日🎓',
    *(" AND ", " OR ", " NOT ", " or ", "python", "machne lerning", "free", "for beginners", "in spanish", "cs 101"),
    *("c++", "ML", "under $5", "(" * 300, "a" * 400, "9" * 400),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=14).map(lambda own: "".join(own)[:MAX_TEXT])
fields = st.sampled_from(["price", "rating", "org", "level", "title", "topic"]) | texts
pairs = st.builds("{}:{}".format, fields, texts | st.sampled_from(["..", "1e999", "nan..", "desc"]))


@settings(QUICK, max_examples=120)
@given(texts)
@example("(" * 499 + "a" + ")" * 499)
@example("-(" * 499 + "a")
@example("NOT (a " * 142)
@example("(a OR b) " * 111)
@example('"a" ' * 250)
@example("\ufdfa" * MAX_TEXT)
def test_any_text_is_answered_in_full_or_refused(sample_search, text):
    msgspec.json.encode(sample_search.suggest(text))
    try:
        reply = sample_search.search(text, explain=True)
    except BadRequestError as error:
        assert "too many alternatives" in str(error)
    else:
        assert reply.degraded == ()
        msgspec.json.encode(reply)


@settings(QUICK, max_examples=60)
@given(pairs, texts)
def test_any_option_is_used_or_refused(sample_search, pair, text):
    for ask in (
        lambda: sample_search.search("", filters=[pair]),
        lambda: sample_search.search("", sort=pair),
        lambda: sample_search.search("", facets=[text]),
        lambda: sample_search.path("ds-360", known=[text], completed=[text], filters=[pair]),
        lambda: sample_search.course(text),
    ):
        try:
            msgspec.json.encode(ask())
        except (BadRequestError, NotFoundError) as error:
            assert "\n" not in str(error)


@pytest.fixture(scope="module")
def schema(app):
    return schemathesis.openapi.from_wsgi("/api/openapi.json", app)


@pytest.mark.parametrize(
    ("path", "method"), [(path, one) for path, own in describe_api()["paths"].items() for one in own]
)
def test_replies_fit_the_description(schema, path, method):
    operation = schema[path][method]
    cases = operation.as_strategy()
    if "{id}" in path:
        cases |= operation.as_strategy(path_parameters={"id": "ds-360"})
    elif path == "/api/path":
        cases |= operation.as_strategy(query={"target": "ds-360"})
    elif path == "/api/game/rounds":
        cases |= operation.as_strategy(body={"course": "ds-360", "client_id": "a"}, media_type="application/json")

    @settings(QUICK, max_examples=15)
    @given(cases)
    def check(case):
        case.validate_response(
            case.call(), checks=[not_a_server_error, content_type_conformance, response_schema_conformance]
        )

    check()
