"""`search`."""

from textwrap import wrap
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from moocsearch.commands.options import FiltersOption, HomeOption, JsonOption, RerankOption
from moocsearch.commands.terminal import complain, show, show_json
from moocsearch.library import Search
from moocsearch.plurals import counted
from search_core.manifest import in_words

if TYPE_CHECKING:
    from search_service.reply import Passage, RewriteSummary

_WIDTH = 100


def search(
    text: Annotated[list[str], Argument(help="What a learner would type.", show_default=False)],
    filters: FiltersOption = None,
    sort: Annotated[str, Option(metavar="FIELD[:asc|:desc]")] = "relevance",
    size: Annotated[int, Option(help="Hits to show.")] = 10,
    start: Annotated[int, Option("--from", help="Hits to skip.")] = 0,
    group: Annotated[bool, Option(help="Show the runs and lessons of a course as one hit.")] = True,
    spell: Annotated[bool, Option(help="Correct the spelling.")] = True,
    lang: Annotated[str, Option(metavar="TAG", help="The learner's language, such as fr.", show_default=False)] = "",
    explain: Annotated[bool, Option("--explain", help="Show how the text was read, and each score's parts.")] = False,
    as_json: JsonOption = False,
    rerank_url: RerankOption = None,
    home: HomeOption = None,
) -> None:
    """Search once."""
    reply = Search(home, rerank_url=rerank_url, warm=False).search(
        " ".join(text),
        size=size,
        start=start,
        filters=filters or (),
        sort=sort,
        group=group,
        explain=explain,
        spell=spell,
        lang=lang,
    )
    if as_json:
        show_json(reply)
        return
    if reply.pending:
        complain(f"Searched by words and spelling. Still to come: {in_words(reply.pending)}.")
    elif reply.degraded:
        complain(f"Skipped after a fault: {', '.join(reply.degraded)}")
    if reply.rewrite.corrected:
        show(f"Showing results for: {reply.rewrite.corrected} (--no-spell searches as typed)")
    for preference in reply.rewrite.preferences:
        verb = "Avoiding" if preference.avoid else "Only" if preference.strict else "Preferring"
        show(f"{verb} {preference.avoid or preference.filter}")
    if reply.approximate and reply.total:
        show(f"No course really fits. The nearest: {counted(reply.total, 'course')}")
    else:
        show(counted(reply.total, "course") if reply.total else "No course matches. Try other words or fewer filters.")
    if explain:
        _explain(reply.rewrite)
    for position, hit in enumerate(reply.hits, start + 1):
        runs = counted(hit.runs, "run") if hit.runs > 1 else ""
        lessons = counted(hit.lesson_count, "lesson") if hit.lessons else ""
        show(f"{position:>3}. {(hit.lessons and hit.parent_title) or hit.title}")
        show("     " + " | ".join(filter(None, (hit.code, *hit.org[:1], hit.level, runs, lessons, f"id {hit.id}"))))
        if hit.explanation:
            show(
                f"     {hit.score:.2f} = " + " + ".join(f"{name} {part:z.2f}" for name, part in hit.explanation.items())
            )
        if not (hit.parent and hit.lessons):
            _show_passage(hit.passage, " " * 5)
        for lesson in hit.lessons:
            show(f"     - {lesson.title} | id {lesson.id}")
            _show_passage(lesson.passage, " " * 7)


def _show_passage(passage: "Passage | None", indent: str) -> None:
    """A plain opening says little that the title does not."""
    if passage and (passage.offset or passage.place):
        for line in wrap(f'"{passage.text}"', _WIDTH, initial_indent=indent, subsequent_indent=indent):
            show(line)
        if passage.place:
            show(indent + " | ".join(filter(None, (passage.place, passage.url))))


def _explain(rewrite: "RewriteSummary") -> None:
    if rewrite.language:
        show(f"  language: {rewrite.language}")
    for number, clause in enumerate(rewrite.clauses or ()):
        if number:
            show("  or")
        for slot in clause.slots:
            choices = (
                f"{' '.join(one.exact or one.terms)} ({one.origin}, {one.weight:g})" for one in slot.alternatives
            )
            show(f"  {'must' if slot.required else 'may'} have: {' or '.join(choices)}")
        for other in clause.excluded:
            show(f"  must not have: {other.text}")
    for entity in rewrite.entities:
        show(f"  entity: {entity.mention} is {entity.label} ({entity.type or 'untyped'}, {entity.id})")
    for expansion in rewrite.expansions:
        show(f"  expansion: {expansion.text} ({expansion.origin}, {expansion.weight:g})")
