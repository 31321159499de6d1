# One image for servers and workers. Build it from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /var/lib/apt/lists/*

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1
COPY scripts/requirements.txt scripts/requirements-cluster.txt scripts/requirements-s3.txt /source/
RUN pip install -r /source/requirements.txt -r /source/requirements-cluster.txt -r /source/requirements-s3.txt

COPY pyproject.toml README.md /source/
COPY agentcore /source/agentcore
COPY dashboard /source/dashboard
COPY templates /source/templates
COPY static /source/static
RUN pip install --no-deps /source \
    && rm -r /source \
    && useradd --create-home --uid 10001 pilothouse \
    && install -d -o pilothouse -m 700 /data

USER pilothouse
WORKDIR /home/pilothouse
ENV BROWSER_AGENT_DATA_DIR=/data
EXPOSE 8100
ENTRYPOINT ["pilothouse"]
CMD ["serve", "--host", "0.0.0.0", "--no-open"]
