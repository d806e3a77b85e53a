# A base image with the fix installed, and proven to be what it imports.
#
# With the wheels that `make wheel` left in dist/:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag .
# Or mending what the image itself has installed:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag --build-arg VENDOR=NAME .
#
# Nothing here needs BuildKit, since accelerator hosts often run an old Docker.

ARG BASE_IMAGE
# The base's USER, if it is not root. Root then installs the packages.
ARG BASE_USER=""
ARG VENDOR=""
ARG PYTHON=python3
ARG MEND_PYTHON=${PYTHON}
ARG MEND_OPTIONS=""
ARG WHEELMEND=""
# With 1, the wheels replace the installed packages even where --before objects.
ARG FORCE_REPLACE=0

# A base's ENV can beat an argument of the same name. So the stages get them under other names.
ARG WM_BASE_USER=${BASE_USER}
ARG WM_VENDOR=${VENDOR}
ARG WM_PYTHON=${PYTHON}
ARG WM_MEND_PYTHON=${MEND_PYTHON}
ARG WM_MEND_OPTIONS=${MEND_OPTIONS}
ARG WM_WHEELMEND=${WHEELMEND}
ARG WM_FORCE_REPLACE=${FORCE_REPLACE}


# Takes dist/ from the context, or builds it. Nothing else leaves this stage.
FROM ${BASE_IMAGE} AS wheels
ARG WM_VENDOR
ARG WM_PYTHON
ARG WM_MEND_PYTHON
ARG WM_MEND_OPTIONS
ARG WM_WHEELMEND
COPY . /context
RUN set -eu; \
    mkdir /tmp/mend; \
    if [ -z "$WM_VENDOR" ]; then \
        ls /context/dist/*.whl /context/dist/constraints.txt /context/dist/wheelmend_verify.py || { \
            echo "Run 'make wheel VENDOR=...' first, or pass --build-arg VENDOR=..." >&2; exit 2; }; \
        cp -R /context/dist /tmp/mend/dist; \
    else \
        cp -R /context /tmp/mend/context; \
        ( \
            cd /tmp/mend/context; \
            if [ -n "$WM_WHEELMEND" ]; then set -- "$WM_WHEELMEND"; \
            elif [ -f .ci/requirements.txt ]; then set -- --requirement .ci/requirements.txt; \
            else set -- .; fi; \
            unset PYTHONPATH UV_CONSTRAINT UV_OVERRIDE; \
            export PIP_CONSTRAINT=/dev/null PIP_USER=0; \
            if "$WM_MEND_PYTHON" -m venv /tmp/mend/venv; then \
                /tmp/mend/venv/bin/python -m pip install --quiet "$@"; \
            elif command -v uv; then \
                uv pip install --quiet --no-cache --python /tmp/mend/venv "$@"; \
            else \
                "$WM_MEND_PYTHON" -m pip --python /tmp/mend/venv install --quiet "$@"; \
            fi \
        ); \
        /tmp/mend/venv/bin/python -I /tmp/mend/venv/bin/wheelmend build $WM_VENDOR \
            --specs /context/vendor_specs --from "env:$WM_PYTHON" --python "$WM_PYTHON" \
            --out /tmp/mend/dist $WM_MEND_OPTIONS; \
    fi; \
    "$WM_PYTHON" /tmp/mend/dist/wheelmend_verify.py --keep-constraints || { \
        echo "If an older wheelmend wrote dist/, run 'make wheel' again." >&2; exit 2; }; \
    chmod -R a+rX /tmp/mend/dist


# A Dockerfile cannot read the base's USER, so BASE_USER selects the stages that change it.
# No stage is a bare FROM, because some versions of podman then try to delete the base image.
FROM ${BASE_IMAGE} AS mend-base
ARG WM_BASE_USER
FROM ${BASE_IMAGE} AS mend-base-as-root
USER 0


FROM mend-base${BASE_USER:+-as-root} AS mend-fixed
ARG WM_PYTHON
ARG WM_FORCE_REPLACE
COPY --from=wheels /tmp/mend/dist /opt/wheelmend/new
RUN set -eu; \
    verifier=/opt/wheelmend/new/wheelmend_verify.py; \
    "$WM_PYTHON" $verifier --before || [ "$WM_FORCE_REPLACE" = 1 ] || { \
        echo "To replace it all the same, pass --build-arg FORCE_REPLACE=1." >&2; exit 1; }; \
    "$WM_PYTHON" $verifier --install; \
    "$WM_PYTHON" $verifier --seal /opt/wheelmend/dist; \
    rm -r /opt/wheelmend/new; \
    "$WM_PYTHON" /opt/wheelmend/dist/wheelmend_verify.py


FROM mend-fixed AS mend-fixed-as-user
ARG WM_PYTHON
ARG WM_BASE_USER
USER ${WM_BASE_USER:-0}
# That user may have a copy of their own, or be unable to read the new files.
RUN [ -z "$WM_BASE_USER" ] || "$WM_PYTHON" /opt/wheelmend/dist/wheelmend_verify.py


FROM mend-fixed${BASE_USER:+-as-user}
# A later pip install that would bring the broken package back now fails. --seal saw to uv.
ENV PIP_CONSTRAINT="${PIP_CONSTRAINT} /opt/wheelmend/dist/constraints.txt"
