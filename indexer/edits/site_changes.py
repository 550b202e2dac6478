"""Lays what has changed in a site's index over our copy of it, without an index run."""

import math

from msgspec.structs import replace

from indexer.edits.overruling import merge
from indexer.edits.preparing import with_known_language
from indexer.edits.writer import Writer
from indexer.guards import check_loss
from indexer.site_source import read_site
from search_core.course import without_enrichment
from search_core.edits.log import EditLog
from search_core.home import Home
from search_core.manifest import SiteCopy
from search_core.settings import load_settings

#: With more changes than this, an index run is about as quick, and enriches them too.
_MAX_CHANGES = 2000


def follow_site(home: Home) -> bool:
    """False if the site has changed in a way that only an index run can follow."""
    settings, writer = load_settings(home), Writer(home)
    with home.writing():
        bundle = writer.served()
        sources, site = read_site(settings.source.paths[0], settings)
        if bundle.manifest.site is None or _shape(site) != _shape(bundle.manifest.site):
            return False
        check_loss(bundle.manifest, settings.source.paths, len(sources.courses))
        served = {key: without_enrichment(bundle.courses[row]) for key, row in bundle.columns.row_of.items()}
        courses = [with_known_language(course, bundle) for course in sources.courses]
        edits = EditLog(home).read()
        # A course that someone has edited here is settled with the site by the next index run.
        held = {edit.id for edit in edits if edit.holds}
        wanted = {course.id: course for course in merge(courses, edits, math.inf).courses}
        reclassed = bundle.private_ids.symmetric_difference(site.private_ids)
        ids = [key for key in served | wanted if served.get(key) != wanted.get(key) or key in reclassed & wanted.keys()]
        if len(ids) > _MAX_CHANGES or not held.isdisjoint(ids):
            return False
        if ids:
            writer.copy({key: wanted.get(key) for key in ids}, frozenset(site.private_ids))
    return True


def _shape(site: SiteCopy) -> SiteCopy:
    return replace(site, fingerprint="", digest="", private_ids=())
