from datetime import date

import pytest

from feedback_loop.rule_edits import edit_rules, last_edit, undo
from search_core.errors import BusyError, SettingsError
from search_core.home import Home
from search_core.rules import Rule, read_rules

WRITTEN = """# 1: at the top
synonyms = [
    ["axe", "guitar"],  # 2: beside an item
    ["ml", "machine learning"],
]
protected = ["Tinkerfen"]  # 3: beside a list
hidden = ["cs-201", 7]
hidden_where = ["availability:Archived"]

# 4: above a table
[[rule]]
action = "boost"
# 5: inside it
where = ["level:Beginner"]
by = 2

# 6: above the next
[[rule]]
action = "hide"
courses = [12]
query_has = "free"
until = 2030-01-01

[pins]  # 7: on a heading
"python" = ["cs-101"]
# 8: at the end"""
NEW = Rule("pin", courses=('a"b\\',), query="c++ \n[[rule]]", start=date(2027, 1, 1), note="# é")


@pytest.fixture(params=["\n", "\r\n"], ids=["unix", "windows"])
def home(tmp_path, request):
    (tmp_path / "rules.toml").write_bytes(WRITTEN.replace("\n", request.param).encode())
    return Home(tmp_path)


def test_a_rule_is_added_once_and_the_rest_of_the_file_stays_as_it_is(home):
    before, rules = home.rules_file.read_bytes(), list(read_rules(home.rules_file))
    for _ in range(2):
        edit_rules(home, add=[NEW])
    assert home.rules_file.read_bytes().startswith(before)
    assert list(read_rules(home.rules_file)) == [*rules, NEW]


@pytest.mark.parametrize("number", range(9))
def test_any_rule_can_be_removed_and_brought_back(home, number):
    before, rules = home.rules_file.read_bytes(), list(read_rules(home.rules_file))
    edit_rules(home, remove=[rules.pop(number)])
    assert list(read_rules(home.rules_file)) == rules
    lost = [remark for remark in range(1, 9) if f"# {remark}:" not in home.rules_file.read_text()]
    assert lost == ([2] if number == 0 else [])
    undo(home, last_edit(home).after)
    assert home.rules_file.read_bytes() == before


def test_undo_goes_back_step_by_step_and_never_over_an_edit_by_hand(tmp_path):
    home, other = Home(tmp_path), Rule("protect", words=("capcut",))
    edit_rules(home, add=[NEW])
    edit_rules(home, add=[other])
    undo(home, seen := last_edit(home).after)
    with pytest.raises(BusyError):
        undo(home, seen)
    assert list(read_rules(home.rules_file)) == [NEW]
    seen = last_edit(home).after
    home.rules_file.write_text(f'hidden = ["secret"]\n{home.rules_file.read_text()}')
    with pytest.raises(BusyError):
        undo(home, seen)
    assert last_edit(home) is None


def test_rules_that_are_written_inline_can_be_edited_too(tmp_path):
    home = Home(tmp_path)
    home.rules_file.write_text('rule = [{action = "protect", words = ["a"]}]\n')
    edit_rules(home, add=[NEW], remove=[Rule("protect", words=("a",))])
    assert list(read_rules(home.rules_file)) == [NEW]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ('action = "boost"\nwhere = ["level:Beginner"]', "the points to add"),
        ('action = "boost"\nwhere = ["level:Beginner"]\nby = 1000', "<= 20"),
        ('action = "hide"', "Say what to hide"),
        ('action = "hide"\nwhere = ["level"]', "has no value"),
        ('action = "synonyms"\nwords = ["Cats", "cat"]', "2 or more"),
        ('action = "pin"\ncourses = ["a"]\nquery = "?"', "no word"),
        ('action = "pin"\ncourses = ["a"]\nfrom = 2027-02-01\nuntil = 2027-01-01', "is before"),
        ('action = "pin"\ncourses = ["a"]\nhidden = ["b"]', "unknown rule"),
    ],
)
def test_a_faulty_file_is_refused_and_left_alone(tmp_path, table, reason):
    home = Home(tmp_path)
    home.rules_file.write_text(written := f"[[rule]]\n{table}")
    with pytest.raises(SettingsError, match=reason):
        edit_rules(home, add=[NEW])
    assert home.rules_file.read_text() == written
