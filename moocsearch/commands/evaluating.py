"""`evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from moocsearch.commands.options import HomeOption, JsonOption
from moocsearch.commands.terminal import show, show_json
from search_core.errors import SourceError
from search_core.home import Home
from search_core.settings import load_settings


def evaluate(
    queries: Annotated[
        Path | None, Option(metavar="FILE", help="JSON Lines with _id and text, or a table of the two.")
    ] = None,
    qrels: Annotated[
        Path | None, Option(metavar="FILE", help="Query id, course id and grade, as a table or TREC qrels.")
    ] = None,
    field: Annotated[str, Option(metavar="NAME", help="The column of the queries that holds the text.")] = "text",
    baselines: Annotated[bool, Option(help="Also run substring, stock search and the reference stack.")] = True,
    ablations: Annotated[bool, Option(help="Also run with each stage switched off in turn.")] = True,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Measure relevance on judged queries: those in the files, or without any, those graded in the playground."""
    from feedback_loop.evaluation import compare
    from feedback_loop.judgements import read_given, with_grades
    from feedback_loop.systems import ablation_systems, baseline_systems, product_system
    from moocsearch.commands.progress import TerminalProgress
    from search_service.live import LiveSearcher

    located = Home.locate(home)
    judgements = read_given(queries, qrels, field)
    pipeline = LiveSearcher(located, load_settings(located)).current().pipeline
    pipeline.bundle.manifest.require("meaning")
    if not (judgements := judgements or with_grades(None, located, pipeline.bundle.columns.row_of)):
        raise SourceError("Nothing is graded yet. Give --queries and --qrels, or grade results in the playground.")
    judgements.check_against(pipeline.bundle.columns.row_of)
    progress = TerminalProgress(aside=True)
    systems = product_system(pipeline)
    if baselines:
        systems |= baseline_systems(pipeline.bundle, located, progress)
    if ablations:
        systems |= ablation_systems(pipeline)
    results = compare(systems, judgements, pipeline.bundle.columns.ids, progress)
    if as_json:
        show_json({"queries": len(judgements.queries), "systems": results})
        return
    show(f"Judged queries: {len(judgements.queries):,}. Courses: {len(pipeline.bundle.courses):,}.")
    show(f"{'':<24}{'nDCG@10':>9}{'MRR@10':>9}{'R@100':>9}{'Judged@10':>11}{'p':>9}")
    for row in results:
        p = "" if row.p is None else f"{row.p:.4f}"
        show(f"{row.name:<24}{row.ndcg:>9.3f}{row.mrr:>9.3f}{row.recall:>9.3f}{row.judged:>11.2f}{p:>9}")
    show("p: a paired t-test of nDCG@10 against moocsearch. Unjudged results count as irrelevant.")
