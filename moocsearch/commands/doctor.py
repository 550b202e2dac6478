"""`doctor`."""

import logging

from typer import Exit

from moocsearch.commands.options import HomeOption, JsonOption, RerankOption
from moocsearch.commands.terminal import show, show_json
from search_core.home import Home


def doctor(as_json: JsonOption = False, rerank_url: RerankOption = None, home: HomeOption = None) -> None:
    """Check the settings, bundle, models, engine, events, disk and freshness, and name the remedy for each fault."""
    from moocsearch.doctor.examination import examine

    logging.basicConfig(handlers=[logging.NullHandler()])  # or a fault would be told twice
    findings = []
    for finding in examine(Home.locate(home), rerank_url):
        findings.append(finding)
        if not as_json:
            show(f"{finding.status:<6}{finding.check:<13}{finding.message}")
    failed = any(finding.status == "fail" for finding in findings)
    if as_json:
        show_json({"ok": not failed, "checks": findings})
    if failed:
        raise Exit(1)
