# The whole product on OpenSearch. docs/deployment.md explains the variables and the other files.
name: moocsearch

x-moocsearch: &moocsearch
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    MOOCSEARCH_RERANK_URL: http://rerank:8702
    MOOCSEARCH_CONSOLE_TOKEN:
    MOOCSEARCH_RERANK_TOKEN:
    MOOCSEARCH_SITE_USERNAME:
    MOOCSEARCH_SITE_PASSWORD:
    MOOCSEARCH_SITE_API_KEY:
  volumes:
    # The mark on the home's indices depends on its path, so every service has it at the same one.
    - home:/var/lib/moocsearch
    - models:/var/cache/moocsearch
    # A folder, since the mount of a single file would miss an export that replaces it.
    - ${CATALOGUE_FOLDER:-../search_core/sample}:/catalogue:ro

x-server: &server
  <<: *moocsearch
  restart: unless-stopped
  stop_grace_period: 30s

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 5m

x-probe: &probe import sys, urllib3; sys.exit(urllib3.request("GET", sys.argv[1]).status != 200)

x-indexed: &indexed
  index:
    condition: service_completed_successfully

x-engine-up: &engine-up
  engine:
    condition: service_healthy

services:
  # It has no login, so its port is not published.
  engine:
    image: opensearchproject/opensearch:3.5.0
    restart: unless-stopped
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]

  dashboards:
    image: opensearchproject/opensearch-dashboards:3.5.0
    restart: unless-stopped
    environment:
      OPENSEARCH_HOSTS: http://engine:9200
      DISABLE_SECURITY_DASHBOARDS_PLUGIN: "true"
      DATA_SEARCH_USAGETELEMETRY_ENABLED: "false"
    ports: ["127.0.0.1:5601:5601"]
    depends_on: *engine-up
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:5601/api/status"]

  index:
    <<: *moocsearch
    command: [index, "/catalogue/${CATALOGUE_FILE-invented_courses.jsonl}", --engine, "http://engine:9200"]
    depends_on: *engine-up

  import-dashboard:
    <<: *moocsearch
    command: [dashboards, --url, "http://dashboards:5601"]
    depends_on:
      <<: *indexed
      dashboards:
        condition: service_healthy

  rerank:
    <<: *server
    command: [rerank-server, --host, 0.0.0.0]
    depends_on: *indexed
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, *probe, "http://127.0.0.1:8702/healthz"]

  web:
    <<: *server
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8700:8700"]
    depends_on: *indexed
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, *probe, "http://127.0.0.1:8700/healthz"]

  # A site has no search without it, so it does not wait for the index, and passes requests through until there is one.
  proxy:
    <<: *server
    command: [proxy, --host, 0.0.0.0, --upstream, "http://engine:9200", --site, openedx]
    ports: ["127.0.0.1:8701:8701"]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, *probe, "http://127.0.0.1:8701/_moocsearch/healthz"]

  scheduler:
    <<: *server
    command: [schedule]
    depends_on: *indexed
    healthcheck:
      test: [CMD, moocsearch, status]
      interval: 5m
      timeout: 1m

volumes:
  home:
  models:
  opensearch:
