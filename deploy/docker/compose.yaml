# Three daemons with S3, Valkey, Prometheus and Grafana, on one machine:
#   S3_SECRET=... VALKEY_PASSWORD=... docker compose -f deploy/docker/compose.yaml up --build
# The daemons run --insecure, so this is for a trial. Their ports are published on loopback alone,
# where any program on this machine may reach them. docs/operations.md has what a studio needs.
name: shadercache

x-daemon: &daemon
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  environment:
    SHADERCACHED_INSECURE: "true"
    # The names by which Prometheus reaches the daemons.
    SHADERCACHED_HTTP_HOST: daemon1,daemon2,daemon3
    SHADERCACHED_S3: s3://shadercache
    SHADERCACHED_VALKEY: valkey:6379
    SHADERCACHE_VALKEY_PASSWORD: ${VALKEY_PASSWORD:?set it to any secret}
    AWS_ENDPOINT_URL_S3: http://s3:8333
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: shadercache
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it to any secret}
  depends_on: [s3, valkey]
  restart: unless-stopped
  stop_grace_period: 40s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  daemon1:
    <<: *daemon
    ports: ["127.0.0.1:7470:7470", "127.0.0.1:7471:7471"]
    volumes: ["daemon1:/var/lib/shadercache"]
  daemon2:
    <<: *daemon
    ports: ["127.0.0.1:7472:7470", "127.0.0.1:7473:7471"]
    volumes: ["daemon2:/var/lib/shadercache"]
  daemon3:
    <<: *daemon
    ports: ["127.0.0.1:7474:7470", "127.0.0.1:7475:7471"]
    volumes: ["daemon3:/var/lib/shadercache"]

  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=64
    environment:
      AWS_ACCESS_KEY_ID: shadercache
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it to any secret}
    volumes: ["s3:/data"]
    restart: unless-stopped

  # It holds nothing that cannot be rebuilt.
  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, "", --requirepass, "${VALKEY_PASSWORD:?set it to any secret}"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.5
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/shadercache.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../monitoring/grafana_dashboard.json:/etc/grafana/shadercache.json:ro
      - ./grafana_source.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
    restart: unless-stopped

volumes:
  daemon1:
  daemon2:
  daemon3:
  s3:
  prometheus:
