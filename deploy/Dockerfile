# The image for jobs/nightly-kuberay.yaml. From the project's root: docker build -f deploy/Dockerfile .
FROM python:3.14-slim

# KubeRay's health probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/ray-ser
COPY pyproject.toml constraints.txt README.md ./
COPY ray_ser ray_ser
COPY jobs jobs
# PyPI's torch brings several gigabytes of CUDA libraries. For GPU workers, leave out --torch-backend.
RUN pip install --no-cache-dir uv && uv pip install --system --no-cache --compile-bytecode --torch-backend cpu -c constraints.txt .
RUN useradd --create-home ray

USER ray
WORKDIR /home/ray
RUN ray-ser download
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
