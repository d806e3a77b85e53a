# A vendor's image with the fix installed, and proven to be what it imports.
#
# With the wheels that `make wheel` left in dist/:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag .
# Or mending what the image itself has installed:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag --build-arg VENDOR=NAME .
#
# Nothing here needs BuildKit, since accelerator hosts often run an old Docker.

ARG BASE_IMAGE
# The base's USER, if that user may not install packages. Root then installs them.
ARG BASE_USER=""


# Takes dist/ from the context, or builds it. Nothing else leaves this stage.
FROM ${BASE_IMAGE} AS wheels
ARG VENDOR=""
ARG PYTHON=python3
ARG MEND_PYTHON=${PYTHON}
ARG MEND_OPTIONS=""
ARG WHEELMEND=""
COPY . /context
RUN set -eu; \
    mkdir /tmp/mend; \
    if [ -z "$VENDOR" ]; then \
        ls /context/dist/*.whl /context/dist/constraints.txt /context/dist/wheelmend_verify.py || { \
            echo "Run 'make wheel VENDOR=...' first, or pass --build-arg VENDOR=..." >&2; exit 2; }; \
        cp -R /context/dist /tmp/mend/dist; \
    else \
        cp -R /context /tmp/mend/context; \
        ( \
            cd /tmp/mend/context; \
            if [ -n "$WHEELMEND" ]; then set -- "$WHEELMEND"; \
            elif [ -f .ci/requirements.txt ]; then set -- --requirement .ci/requirements.txt; \
            else set -- .; fi; \
            unset PYTHONPATH UV_CONSTRAINT UV_OVERRIDE; \
            export PIP_CONSTRAINT=/dev/null PIP_USER=0; \
            if "$MEND_PYTHON" -m venv /tmp/mend/venv; then \
                /tmp/mend/venv/bin/python -m pip install --quiet "$@"; \
            elif command -v uv; then \
                uv pip install --quiet --no-cache --python /tmp/mend/venv "$@"; \
            else \
                "$MEND_PYTHON" -m pip --python /tmp/mend/venv install --quiet "$@"; \
            fi \
        ); \
        /tmp/mend/venv/bin/python -I /tmp/mend/venv/bin/wheelmend build $VENDOR \
            --specs /context/vendor_specs --from "env:$PYTHON" --python "$PYTHON" \
            --out /tmp/mend/dist $MEND_OPTIONS; \
    fi; \
    "$PYTHON" /tmp/mend/dist/wheelmend_verify.py --keep-constraints || { \
        echo "If an older wheelmend wrote dist/, run 'make wheel' again." >&2; exit 2; }; \
    chmod -R a+rX /tmp/mend/dist


# A Dockerfile cannot read the base's USER, so BASE_USER selects the stages that change it.
# No stage is a bare FROM, because some versions of podman then try to delete the base image.
FROM ${BASE_IMAGE} AS mend-base
ARG BASE_USER
FROM ${BASE_IMAGE} AS mend-base-as-root
USER 0


FROM mend-base${BASE_USER:+-as-root} AS mend-fixed
ARG PYTHON=python3
# With 1, the wheels replace the installed packages even where --before objects.
ARG FORCE_REPLACE=0
# The base may be an image that this file built.
RUN rm -f /opt/wheelmend/dist/*.whl || { \
        echo "Name the base's user: --build-arg BASE_USER=..." >&2; exit 1; }
COPY --from=wheels /tmp/mend/dist /opt/wheelmend/dist
RUN set -eu; \
    verifier=/opt/wheelmend/dist/wheelmend_verify.py; \
    "$PYTHON" $verifier --before || [ "$FORCE_REPLACE" = 1 ] || { \
        echo "To replace it all the same, pass --build-arg FORCE_REPLACE=1." >&2; exit 1; }; \
    "$PYTHON" $verifier --install; \
    "$PYTHON" $verifier


FROM mend-fixed AS mend-fixed-as-user
ARG PYTHON=python3
ARG BASE_USER
USER ${BASE_USER:-0}
# That user may have a copy of their own, or be unable to read the new files.
RUN [ -z "$BASE_USER" ] || "$PYTHON" /opt/wheelmend/dist/wheelmend_verify.py


FROM mend-fixed${BASE_USER:+-as-user}
# A later install that would bring the broken package back now fails.
ENV PIP_CONSTRAINT="${PIP_CONSTRAINT} /opt/wheelmend/dist/constraints.txt" \
    UV_CONSTRAINT="${UV_CONSTRAINT} /opt/wheelmend/dist/constraints.txt"
