# docker compose up                 twinserve on :8000, Grafana on :3000, Prometheus on :9090
# docker compose run --rm locust    a load test against it
# docker compose exec twinserve sh -c 'kill -HUP 1'    read keys, heads and the glossary again
# Every port is published on loopback only. For a GPU, see docker-compose.gpu.yml.
services:
  twinserve:
    build:
      context: .
      args:
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    image: twinserve
    pull_policy: build
    init: true
    restart: unless-stopped
    ports: ["127.0.0.1:${TWINSERVE_PORT:-8000}:8000"]
    env_file:
      - path: .env # any TWINSERVE_* setting
        required: false
    environment:
      # The other containers rely on these. TWINSERVE_PORT in .env moves the published port.
      TWINSERVE_HOST: 0.0.0.0
      TWINSERVE_PORT: 8000
      TWINSERVE_DEVICE: cpu
      TWINSERVE_API_KEY: ${TWINSERVE_API_KEY:-}
      # A proxy on the host arrives from Docker's own network.
      TWINSERVE_TRUSTED_PROXY: ${TWINSERVE_TRUSTED_PROXY:-172.16.0.0/12}
    volumes:
      - models:/cache
      # A folder, since a mounted file would not follow an editor that replaces it.
      - ./deploy/config:/config:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 75s # TWINSERVE_SHUTDOWN_GRACE, and time to close

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/twinserve.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro

  locust:
    profiles: [loadtest]
    image: locustio/locust:2.48.0
    depends_on:
      twinserve: { condition: service_healthy }
    environment:
      LOCUST_LOCUSTFILE: /loadtest/locustfile.py
      LOCUST_HOST: http://twinserve:8000
      LOCUST_HEADLESS: "true"
      LOCUST_ONLY_SUMMARY: "true"
      TWINSERVE_API_KEY: ${TWINSERVE_API_KEY:-}
    volumes: ["./loadtest:/loadtest:ro"]

volumes:
  models:
  prometheus:
