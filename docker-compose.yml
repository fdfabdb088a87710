# Three NATS servers, two ledgerd, two projectors and Prometheus.
# docs/operations.md says how to make the secrets and start it.
name: partledger

x-program: &program
  image: partledger:local
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-healthcheck: &healthcheck
  interval: 5s
  timeout: 3s
  retries: 3
  start_period: 2m

x-nats: &nats
  <<: *program
  command: [nats-server, --config, /etc/nats/nats.conf]
  healthcheck:
    <<: *healthcheck
    test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]

# NATS reads each value as configuration, hence the inner quotes.
x-nats-environment: &nats-environment
  NATS_LISTEN: '"0.0.0.0:4222"'
  NATS_MONITOR: '"0.0.0.0:8222"'
  NATS_CLUSTER_LISTEN: '"0.0.0.0:6222"'
  NATS_STORE: '"/data"'
  NATS_MAX_STORE: ${NATS_MAX_STORE:-20GB}
  NATS_LEDGER_PASSWORD: '"${NATS_LEDGER_PASSWORD:?make .env first; see docs/operations.md}"'
  NATS_PRODUCER_PASSWORD: '"${NATS_PRODUCER_PASSWORD:?make .env first; see docs/operations.md}"'
  NATS_READER_PASSWORD: '"${NATS_READER_PASSWORD:?make .env first; see docs/operations.md}"'
  NATS_SYSTEM_PASSWORD: '"${NATS_SYSTEM_PASSWORD:?make .env first; see docs/operations.md}"'
  NATS_ROUTES: >-
    ["nats://route:${NATS_SYSTEM_PASSWORD:?}@nats-1:6222",
    "nats://route:${NATS_SYSTEM_PASSWORD:?}@nats-2:6222",
    "nats://route:${NATS_SYSTEM_PASSWORD:?}@nats-3:6222"]

x-nats-client: &nats-client
  LEDGER_NATS: "nats://ledger:${NATS_LEDGER_PASSWORD:?}@nats-1:4222,nats://ledger:${NATS_LEDGER_PASSWORD:?}@nats-2:4222,nats://ledger:${NATS_LEDGER_PASSWORD:?}@nats-3:4222"

x-after-nats: &after-nats
  nats-1: {condition: service_healthy}
  nats-2: {condition: service_healthy}
  nats-3: {condition: service_healthy}

x-ledgerd: &ledgerd
  <<: *program
  command: [ledgerd, --data, /data, --listen, "0.0.0.0:7420", --replicas, "3", --no-projector]
  environment:
    <<: *nats-client
    LEDGER_NATS_MONITOR: "http://nats-1:8222,http://nats-2:8222,http://nats-3:8222"
    LEDGER_ADMIN_TOKEN: "${LEDGER_ADMIN_TOKEN:?make .env first; see docs/operations.md}"
  depends_on: *after-nats
  healthcheck:
    <<: *healthcheck
    test: [CMD, wget, -qO-, "http://127.0.0.1:7420/readyz"]

x-projector: &projector
  <<: *program
  command: [projector, --listen, "0.0.0.0:7421"]
  environment: *nats-client
  depends_on: *after-nats
  healthcheck:
    <<: *healthcheck
    test: [CMD, wget, -qO-, "http://127.0.0.1:7421/readyz"]

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1, NATS_CLUSTER_ADVERTISE: '"nats-1:6222"'}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["nats-1:/data", "./deploy/nats.conf:/etc/nats/nats.conf:ro"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2, NATS_CLUSTER_ADVERTISE: '"nats-2:6222"'}
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["nats-2:/data", "./deploy/nats.conf:/etc/nats/nats.conf:ro"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3, NATS_CLUSTER_ADVERTISE: '"nats-3:6222"'}
    ports: ["127.0.0.1:4224:4222"]
    volumes: ["nats-3:/data", "./deploy/nats.conf:/etc/nats/nats.conf:ro"]

  ledgerd-1:
    <<: *ledgerd
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["ledgerd-1:/data"]
  ledgerd-2:
    <<: *ledgerd
    ports: ["127.0.0.1:7430:7420"]
    volumes: ["ledgerd-2:/data"]

  projector-1: *projector
  projector-2: *projector

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    user: "65534:65534"
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics-token]
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

secrets:
  # A read token, with which Prometheus scrapes ledgerd.
  metrics-token: {environment: METRICS_TOKEN}

volumes:
  nats-1:
  nats-2:
  nats-3:
  ledgerd-1:
  ledgerd-2:
  prometheus:
