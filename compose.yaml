# Hive, one more worker, and PostgreSQL. See docs/deployment.md.
name: hive

x-hive: &hive
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  environment:
    HIVE_DATABASE_URL: postgresql://hive@postgres/hive
    PGPASSWORD: ${POSTGRES_PASSWORD:?put a password in the file .env}
    HIVE_SECRET_KEY: ${HIVE_SECRET_KEY:?put a key in the file .env}
  # Any other setting goes in the same file.
  env_file: .env
  depends_on:
    postgres:
      condition: service_healthy

services:
  hive:
    <<: *hive
    command: [serve, --host, 0.0.0.0, --workers, "1"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      start_period: 1m

  worker:
    <<: *hive
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: hive
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hive]
      interval: 2s
      retries: 30

volumes:
  postgres:
