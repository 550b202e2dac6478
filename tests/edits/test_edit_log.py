import pytest

from search_core.course import Course
from search_core.edits.edit import Edit
from search_core.edits.log import EditLog
from search_core.errors import EditLogError
from search_core.home import Home


def written(home, *batches):
    log = EditLog(home)
    for batch in batches:
        with log.writing():
            log.append([Edit(number, name, Course(name, "Title")) for number, name in batch])
    return log


def numbers(log):
    return [edit.number for edit in log.read()]


def test_a_write_that_is_cut_at_any_byte_counts_for_nothing_and_the_next_one_lands(tmp_path):
    home = Home(tmp_path)
    written(home, [(1, "a")])
    before = home.edits_file.read_bytes()
    written(home, [(2, "b"), (3, "c")])
    whole = home.edits_file.read_bytes()
    for end in range(len(before), len(whole), 7):
        home.edits_file.write_bytes(whole[:end])
        assert numbers(reader := EditLog(home)) == [1]
        written(home, [(4, "d")])
        assert numbers(reader) == [1, 4]


def test_a_reader_follows_other_writers_and_a_file_that_is_written_anew(tmp_path):
    reader = EditLog(home := Home(tmp_path))
    assert numbers(reader) == []
    writer = written(home, [(1, "a"), (2, "b")], [(3, "a")])
    assert numbers(reader) == [2, 3]
    with writer.writing():
        writer.rewrite(writer.read()[1:])
    written(home, [(4, "c"), (5, "d"), (6, "e")])
    assert numbers(reader) == [3, 4, 5, 6]


def test_a_course_that_is_edited_over_and_over_does_not_fill_the_disk(tmp_path):
    batches = [[(100 * turn + at + 1, str(at)) for at in range(100)] for turn in range(40)]
    written(home := Home(tmp_path), *batches)
    assert numbers(EditLog(home)) == list(range(3901, 4001))
    assert home.edits_file.read_bytes().count(b'"number"') < 1500


@pytest.mark.parametrize(
    ("old", "new", "message"), [(b'"number":1', b'"number":', "damaged"), (b'"format":1', b'"format":2', "Upgrade")]
)
def test_a_file_that_cannot_be_read_whole_is_refused_and_left_alone(tmp_path, old, new, message):
    written(home := Home(tmp_path), [(1, "a")])
    home.edits_file.write_bytes(content := home.edits_file.read_bytes().replace(old, new))
    with pytest.raises(EditLogError, match=message):
        written(home, [(3, "c")])
    assert home.edits_file.read_bytes() == content
