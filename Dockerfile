# Four images: "host", "stages", "airflow" and "gpu". docs/install.md says what each is for.
# A base's security updates replace Debian's packages, so their versions are left open.
# hadolint global ignore=DL3008

# Any Debian 12, which has Python 3.11 and Java 17.
ARG BASE=debian:12.12-slim

# The gate scores with the hosts' Java code, and Compose's health checks use curl.
FROM ${BASE} AS java
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 50000 --create-home rankloop
ENV LANG=C.UTF-8

# LightGBM needs OpenMP.
FROM java AS python
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH VIRTUAL_ENV=/opt/venv
# The images' user cannot write bytecode, so without it each start would compile TensorFlow.
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy

FROM python AS tools
RUN apt-get update \
    && apt-get install --yes --no-install-recommends maven openjdk-17-jdk-headless \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --no-cache-dir uv==0.13.15

# Apart from the source, so that a change of it installs no library again. These and the wheel are
# copied, because buildah reuses a layer even if the files that were mounted for it have changed.
FROM python AS requirements
COPY --from=tools /opt/venv/bin/uv /opt/venv/bin/
COPY pyproject.toml constraints.txt /opt/rankloop/
WORKDIR /opt/rankloop

FROM tools AS wheel
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache --mount=type=cache,target=/root/.m2 uv build --wheel

# TensorFlow's C++ headers, its symbols and libclang serve only those who write new operations.
FROM requirements AS libraries
RUN --mount=type=cache,target=/root/.cache \
    uv pip install -c constraints.txt -r pyproject.toml \
        --extra stages --extra delta --extra iceberg --extra mlflow --extra postgresql \
    && apt-get update && apt-get install --yes --no-install-recommends binutils \
    && strip --strip-unneeded /opt/venv/lib/*/site-packages/tensorflow/libtensorflow_*.so.2 \
    && apt-get purge --yes --auto-remove binutils \
    && rm -rf /var/lib/apt/lists/* /opt/venv/lib/*/site-packages/tensorflow/include \
        /opt/venv/lib/*/site-packages/clang/native

FROM libraries AS stages
COPY --from=wheel /src/dist/*.whl ./
RUN pip install --no-cache-dir --no-deps ./*.whl
WORKDIR /home/rankloop
USER 50000
CMD ["rankloop", "--help"]

FROM libraries AS airflow
RUN --mount=type=cache,target=/root/.cache \
    uv pip install -c constraints.txt -r pyproject.toml --extra airflow
COPY --from=wheel /src/dist/*.whl ./
RUN pip install --no-cache-dir --no-deps ./*.whl \
    && install -d -o rankloop -g rankloop /opt/airflow /opt/airflow/logs
COPY dags/load_rankloop.py /opt/airflow/dags/
ENV AIRFLOW_HOME=/opt/airflow
WORKDIR /opt/airflow
USER 50000
CMD ["airflow", "version"]

# CUDA 12 and cuDNN come as wheels. NVIDIA's container toolkit adds the machine's driver, but
# Google Kubernetes Engine only mounts it, in /usr/local/nvidia.
FROM requirements AS gpu
RUN --mount=type=cache,target=/root/.cache \
    uv pip install -c constraints.txt -r pyproject.toml --extra airflow \
        --extra gpu --extra delta --extra iceberg --extra mlflow --extra postgresql \
    && rm -rf /opt/venv/lib/*/site-packages/tensorflow/include
COPY --from=wheel /src/dist/*.whl ./
RUN pip install --no-cache-dir --no-deps ./*.whl \
    && install -d -o rankloop -g rankloop /opt/airflow /opt/airflow/logs
COPY dags/load_rankloop.py /opt/airflow/dags/
ENV AIRFLOW_HOME=/opt/airflow NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
WORKDIR /opt/airflow
USER 50000
CMD ["airflow", "version"]

# Last, so that it is what a build without --target gives.
FROM java AS host
# A new volume takes the owner of the folder that it covers.
RUN install -d -o rankloop -g rankloop /var/lib/rankloop
COPY --from=wheel /src/deploy/rankloop_deploy/rankloop.jar /opt/rankloop/
ENV XDG_CACHE_HOME=/var/lib/rankloop/cache XDG_STATE_HOME=/var/lib/rankloop/state
USER 50000
CMD ["java", "-jar", "/opt/rankloop/rankloop.jar", "serve"]
