import pytest

from search_core.facts import is_catalogue_fact


@pytest.mark.parametrize(
    "column",
    [
        *("duration", "Credit Hours", "num_lectures", "weeks_to_complete", "YearTerm", "start_date", "Days of Week"),
        *("platform", "imageUrl", "course_certificate_type", "Pre-requisites", "prerequisite_ids", "ECTS"),
    ],
)
def test_facts(column):
    assert is_catalogue_fact(column)


@pytest.mark.parametrize(
    "column",
    [
        *("owner_email", "contact", "notes", "visibility", "tenant", "cost_centre", "revenue", "status", "id", ""),
        *("contract_end_date", "owner.start_date", "video_url", "session_id", "enrollment_code", "enrolment_key"),
    ],
)
def test_all_else_is_private(column):
    assert not is_catalogue_fact(column)
