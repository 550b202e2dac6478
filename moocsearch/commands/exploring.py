"""`path` and `concepts`."""

from typing import Annotated

from typer import Argument, Option

from moocsearch.commands.options import FiltersOption, HomeOption, JsonOption
from moocsearch.commands.terminal import show, show_json
from moocsearch.library import Search
from search_core.errors import NotFoundError


def path(
    target: Annotated[list[str], Argument(help="A course's id, or a goal in words.", show_default=False)],
    known: Annotated[list[str] | None, Option(metavar="TERM", help="Something already known. Repeats.")] = None,
    completed: Annotated[list[str] | None, Option(metavar="ID", help="A course already taken. Repeats.")] = None,
    filters: FiltersOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show the shortest way to a course or a goal."""
    search, text = Search(home, warm=False), " ".join(target)
    found = search.path(
        _id_or_nothing(search, text), goal=text, known=known or (), completed=completed or (), filters=filters or ()
    )
    if as_json:
        show_json(found)
        return
    numbers = {step.id: number for number, step in enumerate(found.steps, 1)}
    for step in found.steps:
        show(f"{numbers[step.id]:>3}. {step.title} (id {step.id})")
        for later in dict.fromkeys(reason.step for reason in step.reasons):
            show(f"     for step {numbers[later]}: {', '.join(one.term for one in step.reasons if one.step == later)}")
    if found.unexplained:
        show(f"No step explains: {', '.join(found.unexplained)}")
    if unknown := [str(numbers[step.id]) for step in found.steps if step.basis == "unknown"]:
        show(f"We do not know what step {' or '.join(unknown)} needs.")
    if found.unmatched:
        show(f"Not recognised, so not counted as known: {', '.join(found.unmatched)}")
    if found.approximate:
        show("No course really fits this goal, so the path leads to the nearest.")
    if found.target_changed:
        show("The best course for this goal does not pass the filters, so the path leads to another.")
    if not found.optimal:
        show("This path is not proven to be the shortest.")


def concepts(
    course: Annotated[list[str], Argument(help="A course's id, or words that find it.", show_default=False)],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show a course's concepts, and what is worth knowing beyond it."""
    search, text = Search(home, warm=False), " ".join(course)
    course_id = _id_or_nothing(search, text) or next((hit.id for hit in search.search(text, size=1).hits), text)
    found = search.concepts(course_id)
    if as_json:
        show_json(found)
        return
    show(f"{search.course(course_id).title} (id {course_id})")
    show(f"Concepts: {', '.join(one.label for one in found.concepts) or 'none'}")
    for one in found.expanded:
        show(f"  {one.score:.2f}  {one.label}" + "".join(f" | {teacher.title}" for teacher in one.courses[:1]))


def _id_or_nothing(search: Search, text: str) -> str:
    try:
        return search.course(text).id
    except NotFoundError:
        return ""
