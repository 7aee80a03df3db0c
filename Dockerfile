FROM python:3.11-slim AS build
# An index of torch's builds. The default build is for the newest CUDA, and also runs on a CPU.
# The index of CPU builds saves GBs, and one for an older CUDA suits an older driver.
ARG TORCH_INDEX_URL=""
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
RUN python -m venv /opt/venv
# torch has a layer of its own, so that a change to the code does not download it again.
COPY constraints.txt ./
RUN /opt/venv/bin/pip install --constraint constraints.txt ${TORCH_INDEX_URL:+--extra-index-url "$TORCH_INDEX_URL"} torch
COPY pyproject.toml README.md LICENSE ./
COPY models models
COPY service service
RUN /opt/venv/bin/pip install --constraint constraints.txt .

FROM python:3.11-slim
ARG TORCH_INDEX_URL=""
# On a GPU, Triton compiles its kernels' launchers when the server starts.
RUN case "${TORCH_INDEX_URL%/}" in */cpu) ;; *) \
        apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev \
        && rm -r /var/lib/apt/lists/* ;; \
    esac
RUN useradd --uid 10001 --create-home twinserve && install -d -o twinserve /cache /heads
COPY --from=build /opt/venv /opt/venv
# Only /cache and /tmp are written to, so the root may be read-only.
ENV PATH=/opt/venv/bin:$PATH HF_HOME=/cache HF_HUB_DISABLE_TELEMETRY=1 \
    NUMBA_CACHE_DIR=/cache/numba TRITON_CACHE_DIR=/cache/triton CUDA_CACHE_PATH=/cache/cuda \
    TWINSERVE_HOST=0.0.0.0 TWINSERVE_PORT=8000
USER 10001
VOLUME /cache
EXPOSE 8000
# The start period allows for the first download of the backbone.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20m \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['TWINSERVE_PORT'])); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["twinserve"]
CMD ["serve"]
