"""A Tutor plugin that sends the LMS's searches through the moocsearch proxy.

Studio is left talking to Meilisearch itself, so authors can publish while the proxy is stopped.
"""

from tutor import hooks

# The proxy's address, as the LMS's container reaches it. While it is empty, nothing changes.
hooks.Filters.CONFIG_DEFAULTS.add_item(("MOOCSEARCH_URL", ""))

hooks.Filters.ENV_PATCHES.add_item(
    (
        "openedx-lms-common-settings",
        "{% if MOOCSEARCH_URL %}MEILISEARCH_URL = {{ MOOCSEARCH_URL|tojson }}{% endif %}",
    )
)
