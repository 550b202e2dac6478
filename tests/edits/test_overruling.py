from msgspec.structs import replace

from indexer.edits.overruling import after_merge, merge, overruled_by
from search_core.course import Course
from search_core.edits.edit import Edit
from search_core.lessons import under

OLD = Course("a", "Bees", "About hives.", price=10, extra={"campus": "North"})
BEFORE, EDITED, AFTER = 1, 2, 3


def edit(served=OLD, earlier=None, **fields):
    course = replace(served or OLD, **fields)
    return Edit(EDITED, "a", course, overruled_by(course, served, earlier))


def run(edits, source, saved=AFTER):
    merged = merge(source, edits, saved)
    return merged.courses, after_merge(edits, merged, 0)


def test_the_source_goes_on_changing_the_fields_that_an_edit_left_alone():
    source = replace(OLD, price=20, extra={"campus": "North", "room": 4})
    courses, _ = run([edit(title="Wasps", extra={})], [source])
    assert courses == [replace(source, title="Wasps", extra={"room": 4})]


def test_in_one_field_the_later_word_wins():
    source, edits = [replace(OLD, title="Ants")], [edit(title="Wasps")]
    assert run(edits, source, AFTER)[0][0].title == "Ants"
    courses, edits = run(edits, source, BEFORE)
    assert courses[0].title == "Wasps"
    assert run(edits, source, AFTER)[0][0].title == "Wasps"  # the same export, saved again


def test_an_edit_ends_once_the_source_has_it():
    _, edits = run([edit(title="Wasps")], [replace(OLD, title="Wasps")])
    assert run(edits, [OLD])[0] == [OLD]


def test_edits_of_one_course_add_up():
    first = edit(title="Wasps")
    second = edit(first.course, first, price=5)
    assert run([second], [OLD])[0] == [replace(OLD, title="Wasps", price=5)]


def test_a_deleted_course_stays_deleted_whatever_the_source_does():
    edits = [Edit(EDITED, "a")]
    for source in ([replace(OLD, price=1)], [], [OLD]):
        courses, edits = run(edits, source)
        assert courses == []


def test_a_new_course_stays_until_the_source_has_had_it_and_dropped_it():
    courses, edits = run([edit(None, price=None)], [])
    assert courses == [replace(OLD, price=None)]
    courses, edits = run(edits, [OLD])
    assert courses == [OLD]
    assert run(edits, [])[0] == []


def test_only_a_later_source_removes_an_edited_course():
    assert run([edit(title="Wasps")], [], AFTER)[0] == []
    assert len(run([edit(title="Wasps")], [], BEFORE)[0]) == 1


def test_the_log_forgets_only_what_every_kept_bundle_has_and_the_source_agrees_with():
    edits = [Edit(1, "a", overruled={}), Edit(2, "b"), Edit(3, "c", overruled={})]
    assert [one.id for one in after_merge(edits, merge([], edits, 0), 2)] == ["b", "c"]


def test_a_delete_holds_when_the_source_gains_another_row_with_the_id():
    assert run([Edit(EDITED, "a")], [replace(OLD, id="a-0123456789"), replace(OLD, id="a-abcdef0123")])[0] == []


def test_every_lesson_has_the_facts_that_its_course_ends_up_with():
    def campuses(courses):
        return {one.id: one.extra["campus"] for one in courses}

    lesson = under(Course("lesson", "Smoke"), OLD)
    moved = replace(OLD, extra={"campus": "South"})
    assert campuses(run([edit(extra=moved.extra)], [OLD, lesson])[0]) == {"a": "South", "lesson": "South"}
    assert campuses(run([Edit(EDITED, "lesson", lesson, parent=OLD)], [moved])[0]) == {"a": "South", "lesson": "South"}
