# Three images: "airflow" (every Airflow service, and the stages), "gpu" and "host".
# docker-compose.yml holds their commands and environment.

FROM python:3.11.15-slim-bookworm AS base
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
# The gate scores with the Java scorer, LightGBM needs OpenMP, and the health checks use curl.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgomp1 openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/*

FROM base AS wheel
RUN apt-get update && apt-get install --yes --no-install-recommends maven openjdk-17-jdk-headless
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip --mount=type=cache,target=/root/.m2 \
    pip wheel --no-deps --wheel-dir dist .

FROM base AS airflow
RUN --mount=type=cache,target=/root/.cache/pip --mount=from=wheel,source=/src,target=/src \
    pip install --constraint /src/constraints.txt "$(echo /src/dist/*.whl)[all]"
# A new volume takes the owner of the folder that it covers.
RUN useradd --uid 50000 --create-home rankloop \
    && install -d -o rankloop -g rankloop /opt/airflow /opt/airflow/logs
COPY dags/load_rankloop.py /opt/airflow/dags/
WORKDIR /opt/airflow
USER 50000

# CUDA 12 and cuDNN come as wheels. NVIDIA's container toolkit adds the machine's driver.
FROM airflow AS gpu
USER root
RUN --mount=type=cache,target=/root/.cache/pip --mount=from=wheel,source=/src,target=/src \
    pip install --constraint /src/constraints.txt "$(echo /src/dist/*.whl)[gpu]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 50000

FROM eclipse-temurin:17.0.18_8-jre-noble AS host
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 50000 --create-home rankloop \
    && install -d -o rankloop -g rankloop /var/lib/rankloop
COPY --from=wheel /src/deploy/rankloop_deploy/rankloop.jar /opt/rankloop/
USER 50000
