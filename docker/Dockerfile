FROM python:3.11 AS build
# cpu or cuda. torch's standard build carries the CUDA libraries, so both images have the same base.
ARG DEVICE=cpu
ENV PIP_NO_CACHE_DIR=1
WORKDIR /opt/moocsearch

# The libraries come first, so that a change of code does not fetch them again.
COPY LICENSE README.md pyproject.toml setup.cfg ./
COPY scripts/setup scripts/
RUN python -m venv .venv \
 && case "$DEVICE" in \
      cpu) ;; \
      cuda) .venv/bin/pip install torch ;; \
      *) echo "error: DEVICE must be cpu or cuda." >&2; exit 1 ;; \
    esac \
 && scripts/setup \
 && .venv/bin/pip uninstall --yes moocsearch

FROM build AS package
COPY . .
RUN .venv/bin/pip wheel --no-deps --wheel-dir /wheels .

FROM python:3.11 AS build-serving
ENV PIP_NO_CACHE_DIR=1
COPY . /source
RUN /source/scripts/setup-serving /opt/moocsearch/.venv

FROM python:3.11-slim AS runtime
ENV PATH=/opt/moocsearch/.venv/bin:$PATH \
    MOOCSEARCH_HOME=/var/lib/moocsearch \
    MOOCSEARCH_CACHE=/var/cache/moocsearch \
    HF_HOME=/var/cache/moocsearch/huggingface \
    MOOCSEARCH_LOG_FORMAT=json
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home moocsearch \
 && install -d -o moocsearch -g moocsearch "$MOOCSEARCH_HOME" "$MOOCSEARCH_CACHE"
WORKDIR /home/moocsearch
EXPOSE 8700 8701 8702
ENTRYPOINT ["moocsearch"]

# Serves a home that the complete image has indexed. Build it with --target serving.
FROM runtime AS serving
COPY --from=build-serving /opt/moocsearch/.venv /opt/moocsearch/.venv
USER 10001
CMD ["serve", "--host", "0.0.0.0"]

# The last stage is the one that is built by default.
FROM runtime AS complete
COPY --from=build /opt/moocsearch/.venv /opt/moocsearch/.venv
RUN --mount=from=package,source=/wheels,target=/wheels \
    pip install --no-cache-dir --no-deps /wheels/*.whl
USER 10001
CMD ["demo", "--host", "0.0.0.0"]
