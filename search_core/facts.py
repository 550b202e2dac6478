"""Which of a source's other columns are facts that any catalogue shows. All the rest are private."""

import re

from search_core.analysis import name_key

#: Each line is one kind of fact, spelt as `name_key` spells it.
_FACTS = frozenset(
    """
    duration length effort workload commitment pace pacing paced hour minute week month duree duracion dauer time
    lesson lecture module chapter video quiz quizze unit exercise assignment project
    credit ect ects ceu
    term semester quarter trimester quadrimester semestre year yearterm session season
    date start starting end ending begin deadline published updated launch release schedule timetable
    day weekday monday tuesday wednesday thursday friday saturday sunday
    platform provider campus location room building section format mode modality delivery online type component
    image thumbnail picture photo cover banner logo
    certificate certification certified credential badge accreditation degree program programme
    prerequisite requisite prereq prerequis corequisite requirement require requisito voraussetzungen audience
    subtitle translation transcription assessment grading teaching bibliography material
    language level price currency free paid rating review enrolled enrollment enrolment
    """.split()  # noqa: SIM905
)
#: Words that say nothing of whose fact it is. Any other word, as in "owner_start_date", makes a column private.
_QUALIFIERS = frozenset(
    """
    course class content learning study instruction the of to per a in is has and pre self part
    num number no nb count total min max minimum maximum estimated expected average avg weekly regular
    complete completion pass last first next initial entry target academic available offered included
    url link src card method basis timestamp at on id ids code name
    """.split()  # noqa: SIM905
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
#: "session_id" and "video_url" may open what a learner has not paid for, where "image_url" does not.
_ADDRESSES = frozenset(("url", "link", "src", "id", "ids", "code"))
_ADDRESSABLE = frozenset(("image", "thumbnail", "picture", "photo", "cover", "banner", "logo", "prerequisite", "term"))


def name_words(column: str) -> list[str]:
    return name_key(_WORD_START.sub(" ", column)).split()


def is_catalogue_fact(column: str) -> bool:
    words = set(name_words(column))
    if words & _ADDRESSES and not words & _ADDRESSABLE:
        return False
    return bool(words & _FACTS) and words <= _FACTS | _QUALIFIERS
