# Copy env.example to .env, fill it in, and run `docker compose up --build -d`. See docs/deploy.md.
name: pilothouse

x-pilothouse: &pilothouse
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true # collects the processes that Chromium leaves
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgresql://pilothouse:${POSTGRES_PASSWORD:?Set it in .env}@postgres/pilothouse
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis
    BROWSER_AGENT_SECRET_KEY: ${BROWSER_AGENT_SECRET_KEY:?Set it in .env}
    BROWSER_AGENT_PUBLIC_URL: https://${DOMAIN:?Set it in .env}
    BROWSER_AGENT_BEHIND_PROXY: "true"
    BROWSER_AGENT_LOCAL_MODEL_HOST: ${BROWSER_AGENT_LOCAL_MODEL_HOST:-host.docker.internal}
  extra_hosts: ["host.docker.internal:host-gateway"] # only Docker Desktop knows the name by itself
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  proxy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    depends_on: [server]

  server:
    <<: *pilothouse
    deploy: { replicas: 2 }
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open("http://127.0.0.1:8100/health")
      interval: 10s
      start_period: 60s

  worker:
    <<: *pilothouse
    command: [worker]
    deploy: { replicas: 2 }
    shm_size: 1gb
    stop_grace_period: 150s # longer than BROWSER_AGENT_DRAIN_SECONDS

  postgres:
    image: postgres:15
    restart: unless-stopped
    # A server takes up to 20 connections and a worker 21, so this holds two servers and twelve workers.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: pilothouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pilothouse]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"] # it holds nothing worth keeping
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 20

volumes:
  certificates:
  database:
