# In front of a site's own cluster. The cluster of compose.yaml then holds only our index and the events.
services:
  index:
    command:
      - index
      - ${SITE_URL:?Set it to the URL of the site's cluster}/${SITE_INDEX:?Set it to the site's index of courses}
      - --site=${SITE_PROFILE:?Set it to a profile such as openedx}
      - --engine=http://engine:9200

  proxy:
    command: [proxy, --host, 0.0.0.0, --upstream, "${SITE_URL}", --site, "${SITE_PROFILE}"]

  # The site's access rules hold only through the proxy.
  web:
    command: [serve, --host, 0.0.0.0, --no-search]
