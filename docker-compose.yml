# Postgres, Redis, Airflow and Celery workers. docs/deployment.md says what goes in .env.
name: hearthline

x-airflow: &airflow
  build: .
  init: true
  restart: unless-stopped
  environment:
    AIRFLOW__API__BASE_URL: ${BASE_URL:-http://127.0.0.1:8080}
    AIRFLOW__API__SECRET_KEY: ${API_SECRET:?Set API_SECRET in .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?Set JWT_SECRET in .env}
    AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD in .env}@redis:6379/0
    AIRFLOW__CELERY__EXTRA_CELERY_CONFIG: '{"imports": ["hearthline_operators.warm"]}'
    AIRFLOW__CELERY__WORKER_CONCURRENCY: 1
    # Redis hands a task to a second worker after this long. A task may last six hours.
    AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: 43200
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: CeleryExecutor
    AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?Set FERNET_KEY in .env}
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
    # The DAGs change only with the image.
    AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: 3600
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${METADATA_PASSWORD:?Set METADATA_PASSWORD in .env}@postgres/airflow
    # A task may queue behind one that lasts six hours, and Airflow fails it after this long.
    AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT: 43200
    # Airflow often notices a task's exit only at its next heartbeat, and holds the worker till then.
    AIRFLOW__WORKERS__MIN_HEARTBEAT_INTERVAL: 1
    AIRFLOW__WORKERS__MAX_FAILED_HEARTBEATS: 15
    HEARTHLINE_DATABASE_URL: postgresql://hearthline:${WAREHOUSE_PASSWORD:?Set WAREHOUSE_PASSWORD in .env}@postgres/hearthline
    HEARTHLINE_INBOX: /inbox
    HEARTHLINE_HASH_KEY:
    HEARTHLINE_ALERTS__URLS:
    HEARTHLINE_ALERTS__BASE_URL: ${BASE_URL:-http://127.0.0.1:8080}
  volumes:
    - ${INBOX:?Set INBOX in .env}:/inbox:ro
    - ${SETTINGS:-/dev/null}:/opt/hearthline/hearthline.toml:ro
    - ${EXPECTATIONS:-./expectations}:/opt/hearthline/expectations:ro
    - logs:/opt/airflow/logs
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-health: &health
  interval: 15s
  timeout: 30s
  retries: 5
  start_period: 2m

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 2gb
    command: >-
      postgres -c shared_buffers=1GB -c maintenance_work_mem=512MB -c max_wal_size=4GB
      -c max_connections=200 -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      METADATA_PASSWORD: ${METADATA_PASSWORD}
      WAREHOUSE_PASSWORD: ${WAREHOUSE_PASSWORD}
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1]

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    command: [sh, -c, 'exec redis-server --appendonly yes --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  migrate:
    <<: *airflow
    restart: "no"
    command:
      - sh
      - -c
      - airflow db migrate && airflow pools set hearthline ${HEAVY_TASKS:-${WORKERS:-2}} "Heavy tasks"
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command:
      - sh
      - -c
      - >-
        umask 077 &&
        printf '{"admin": "%s"}' "$$(cat /run/admin)" > /opt/airflow/passwords.json &&
        exec airflow api-server
    configs:
      - {source: admin, target: /run/admin}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      # The tasks' API takes seconds to answer its first request, which should not be a task's.
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/execution/health')"]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck:
      <<: *health
      test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]

  worker:
    <<: *airflow
    command: [airflow, celery, worker, --skip-serve-logs]
    scale: ${WORKERS:-2}
    stop_grace_period: 5m
    depends_on:
      api-server: {condition: service_healthy}
    healthcheck:
      <<: *health
      test:
        - CMD-SHELL
        - >-
          celery --app airflow.providers.celery.executors.celery_executor.app
          inspect ping --destination "celery@$$(hostname)"

configs:
  admin:
    content: ${ADMIN_PASSWORD:?Set ADMIN_PASSWORD in .env}
  databases:
    content: |
      \getenv metadata METADATA_PASSWORD
      \getenv warehouse WAREHOUSE_PASSWORD
      CREATE ROLE airflow LOGIN PASSWORD :'metadata';
      CREATE ROLE hearthline LOGIN CREATEROLE PASSWORD :'warehouse';
      CREATE DATABASE airflow OWNER airflow;
      CREATE DATABASE hearthline OWNER hearthline TEMPLATE template0 LOCALE 'C';
      REVOKE CONNECT ON DATABASE airflow FROM PUBLIC;

volumes:
  logs:
  postgres:
  redis:
