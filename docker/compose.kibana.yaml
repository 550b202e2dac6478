# Elasticsearch and Kibana in place of OpenSearch and its Dashboards.
services:
  engine:
    image: elasticsearch:8.19.4
    environment: !override
      discovery.type: single-node
      xpack.security.enabled: "false"
      ingest.geoip.downloader.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    volumes: !override
      - elasticsearch:/usr/share/elasticsearch/data

  dashboards:
    image: kibana:8.19.4
    environment: !override
      ELASTICSEARCH_HOSTS: http://engine:9200
      TELEMETRY_OPTIN: "false"
      TELEMETRY_ALLOWCHANGINGOPTINSTATUS: "false"
      NEWSFEED_ENABLED: "false"

volumes:
  elasticsearch:
