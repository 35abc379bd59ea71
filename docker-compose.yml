# Airflow on the Celery executor, S3 and two scorer hosts. docs/cluster.md is the manual.
# tests/cluster runs these commands, settings and health checks as plain processes.
name: rankloop

x-container: &container
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-health: &health {interval: 30s, timeout: 30s, retries: 4, start_period: 3m}

x-config: &config ${CONFIG_FOLDER:-./examples/cluster}:/etc/rankloop:ro

x-s3-environment: &s3-environment
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-airflow-environment: &airflow-environment
  <<: *s3-environment
  AWS_ACCESS_KEY_ID: loop
  AWS_SECRET_ACCESS_KEY: ${S3_LOOP_SECRET:?run examples/cluster/write_env.py}
  RANKLOOP_CONFIG: /etc/rankloop/rankloop.toml
  GX_ANALYTICS_ENABLED: "false"
  AIRFLOW_HOME: /opt/airflow
  AIRFLOW__API__ENABLE_SWAGGER_UI: "false" # it loads scripts from the web
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run examples/cluster/write_env.py}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run examples/cluster/write_env.py}
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run examples/cluster/write_env.py}
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run examples/cluster/write_env.py}@postgres:5432/airflow
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run examples/cluster/write_env.py}@redis:6379/0
  AIRFLOW__CELERY__WORKER_CONCURRENCY: ${SLOTS_PER_WORKER:-2}
  # No more than the workers can take at once: a task that waits in Redis for half an hour fails.
  AIRFLOW__CORE__PARALLELISM: ${SLOTS:-4}
  # This is what recovers the task of a killed worker. The default is 300.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: 120
  # Redis hands a task out again after this long, even if it still runs. So it must stay above
  # airflow.timeout_hours, and lowering it is no way to recover sooner.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: 86400
  # The defaults, 1 s and 5 s, leave little room on a machine that is busy training.
  AIRFLOW__CELERY__OPERATION_TIMEOUT: 30
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: 30

x-airflow: &airflow
  <<: *container
  build: {context: ., target: airflow}
  user: "50000"
  environment: *airflow-environment
  volumes: [*config]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

# Workers share no folder. Each serves its tasks' logs to the API server, which asks for them by
# host name. So each has a fixed name and a volume, and its logs outlive its container.
x-worker: &worker
  <<: *airflow
  command: [airflow, celery, worker]
  stop_grace_period: 2m
  healthcheck:
    <<: *health
    interval: 1m
    test:
      - CMD-SHELL
      - >-
        celery --app airflow.providers.celery.executors.celery_executor.app
        inspect ping --timeout 10 --destination "celery@$$HOSTNAME"
  depends_on:
    api-server: {condition: service_healthy}
    buckets: {condition: service_completed_successfully}

x-s3-script: &s3-script
  <<: *container
  build: {context: ., target: airflow}
  user: "50000"
  restart: "no"
  environment:
    <<: *s3-environment
    AWS_ACCESS_KEY_ID: admin
    AWS_SECRET_ACCESS_KEY: ${S3_ADMIN_SECRET:?run examples/cluster/write_env.py}
  volumes: ["./examples/cluster:/opt/scripts:ro"]

x-host: &host
  <<: *container
  build: {context: ., target: host}
  user: "50000"
  command: java -jar /opt/rankloop/rankloop.jar serve --host 0.0.0.0 --port 8080
  environment:
    <<: *s3-environment
    AWS_ACCESS_KEY_ID: host
    AWS_SECRET_ACCESS_KEY: ${S3_HOST_SECRET:?run examples/cluster/write_env.py}
    RANKLOOP_CONFIG: /etc/rankloop/rankloop.toml
    RANKLOOP_TOKEN: ${RANKLOOP_TOKEN:?run examples/cluster/write_env.py}
    RANKLOOP_REDIS: redis://:${HISTORY_PASSWORD:?run examples/cluster/write_env.py}@history:6379
    XDG_CACHE_HOME: /var/lib/rankloop/cache
    XDG_STATE_HOME: /var/lib/rankloop/state
  # A host may need 45 s to finish its requests, ship its events and leave its last report.
  stop_grace_period: 1m
  healthcheck:
    <<: *health
    # Any answer will do: /health is 503 until the first push, and "up --wait" must not fail.
    test: curl --silent --show-error http://127.0.0.1:8080/health
  depends_on:
    buckets: {condition: service_completed_successfully}

services:
  postgres:
    <<: *container
    image: postgres:18.6-bookworm
    user: postgres
    command: postgres -h 0.0.0.0 -p 5432
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run examples/cluster/write_env.py}
    expose: [5432]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *health
      test: pg_isready --host 127.0.0.1 --port 5432 --username airflow

  redis:
    <<: *container
    image: redis:8.8.0-trixie
    user: redis
    command: redis-server /etc/redis.conf --bind 0.0.0.0 --port 6379 --dir /data --appendonly yes
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run examples/cluster/write_env.py}
    configs: [{source: redis, target: /etc/redis.conf}]
    expose: [6379]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: redis-cli -p 6379 ping | grep PONG

  # Guests' recent clicks, for the hosts. It is not Celery's Redis, where a host could queue tasks
  # and a full memory must never cost a key. Hosts start, and search, without it.
  history:
    <<: *container
    image: redis:8.8.0-trixie
    user: redis
    command: >-
      redis-server /etc/redis.conf --bind 0.0.0.0 --port 6379 --dir /data
      --maxmemory 512mb --maxmemory-policy allkeys-lru
    environment:
      REDISCLI_AUTH: ${HISTORY_PASSWORD:?run examples/cluster/write_env.py}
    configs: [{source: history, target: /etc/redis.conf}]
    expose: [6379]
    volumes: ["history:/data"]
    healthcheck:
      <<: *health
      test: redis-cli -p 6379 ping | grep PONG

  s3:
    <<: *container
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    entrypoint: [weed]
    # The master, volume server and filer ask for no key, so they stay on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1
      -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=1000
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0 -s3.config=/etc/s3.json
    configs: [{source: s3, target: /etc/s3.json}]
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      <<: *health
      test: curl --fail --silent --show-error http://127.0.0.1:8333/healthz

  buckets:
    <<: *s3-script
    command: python /opt/scripts/create_buckets.py logs rankloop
    depends_on:
      s3: {condition: service_healthy}

  sample-logs:
    <<: *s3-script
    profiles: [sample]
    entrypoint: python /opt/scripts/upload_sample_logs.py logs
    depends_on:
      buckets: {condition: service_completed_successfully}

  migrate:
    <<: *airflow
    restart: "no"
    command: airflow db migrate
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    # Airflow takes passwords only from a file that it can write, and logs any that it makes up.
    command:
      - sh
      - -c
      - >-
        umask 077 &&
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > /opt/airflow/passwords.json &&
        exec airflow api-server --host 0.0.0.0 --port 8080
    environment:
      <<: *airflow-environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run examples/cluster/write_env.py}
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *health
      test: curl --fail --silent --show-error http://127.0.0.1:8080/api/v2/monitor/health

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs
    environment:
      <<: *airflow-environment
      AIRFLOW__SCHEDULER__ENABLE_HEALTH_CHECK: "true"
      AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_SERVER_HOST: 127.0.0.1
      AIRFLOW__SCHEDULER__SCHEDULER_HEALTH_CHECK_SERVER_PORT: 8974
    expose: [8974]
    healthcheck:
      <<: *health
      test: curl --fail --silent --show-error http://127.0.0.1:8974/health

  dag-processor:
    <<: *airflow
    command: airflow dag-processor
    healthcheck:
      <<: *health
      interval: 1m
      test: airflow jobs check --job-type DagProcessorJob --local

  worker-1:
    <<: *worker
    hostname: worker-1
    volumes: [*config, "worker-1:/opt/airflow/logs"]

  worker-2:
    <<: *worker
    hostname: worker-2
    volumes: [*config, "worker-2:/opt/airflow/logs"]

  # One training at a time, since each takes all the GPUs. The pool keeps the next out of Redis.
  gpu-pool:
    <<: *airflow
    profiles: [gpu]
    restart: "no"
    command: airflow pools set gpu 1 "Training on the GPU worker"

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: gpu}
    hostname: worker-gpu
    command: airflow celery worker --queues gpu --concurrency 1
    volumes: [*config, "worker-gpu:/opt/airflow/logs"]
    shm_size: 1g # NCCL passes gradients between GPUs through shared memory
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    depends_on:
      api-server: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}
      gpu-pool: {condition: service_completed_successfully}

  host-1:
    <<: *host
    hostname: host-1
    ports: ["127.0.0.1:8081:8080"]
    volumes: [*config, "host-1:/var/lib/rankloop"]

  host-2:
    <<: *host
    hostname: host-2
    ports: ["127.0.0.1:8082:8080"]
    volumes: [*config, "host-2:/var/lib/rankloop"]

configs:
  redis:
    content: requirepass ${REDIS_PASSWORD:?run examples/cluster/write_env.py}
  history:
    content: requirepass ${HISTORY_PASSWORD:?run examples/cluster/write_env.py}
  s3:
    content: |
      {"identities": [
        {"name": "admin",
         "credentials": [{"accessKey": "admin", "secretKey": "${S3_ADMIN_SECRET:?}"}],
         "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "loop",
         "credentials": [{"accessKey": "loop", "secretKey": "${S3_LOOP_SECRET:?}"}],
         "actions": ["Read:logs", "List:logs", "Read:rankloop", "List:rankloop", "Write:rankloop"]},
        {"name": "host",
         "credentials": [{"accessKey": "host", "secretKey": "${S3_HOST_SECRET:?}"}],
         "actions": ["Read:rankloop/registry/*", "Read:rankloop/models/*", "Read:rankloop/snapshots/*",
                     "Read:rankloop/signals/prices/*", "Read:rankloop/signals/rates/*",
                     "Write:rankloop/hosts/*", "Write:rankloop/events/*"]}
      ]}

volumes:
  postgres:
  redis:
  history:
  s3:
  worker-1:
  worker-2:
  worker-gpu:
  host-1:
  host-2:
