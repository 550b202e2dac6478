import pytest

from search_core.course import Course, course_text, course_zones


@pytest.mark.parametrize(("title", "text"), [("R", "Regression"), ("Java", "JavaScript for all"), ("C", "C++ for all")])
def test_a_word_that_starts_like_the_title_stays_whole(title, text):
    course = Course("1", title, text)
    assert (course_text(course), course_zones(course)[1]) == (f"{title}. {text}", text)


def test_a_title_that_opens_the_description_counts_once():
    course = Course("1", "Java", "Java for all")
    assert (course_text(course), course_zones(course)[1]) == ("Java for all", " for all")
