# A vendor's image with the fix installed, and proven to be what it imports: see docs/images.md.
#
# With the wheels that `make wheel` left in dist/:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag .
# Or mending what the image itself has installed:
#   docker build --build-arg BASE_IMAGE=vendor/image:tag --build-arg VENDOR=vllm_kunlun .
#
# Nothing here needs BuildKit, since accelerator hosts often run an old Docker.

ARG BASE_IMAGE


# Takes dist/ from the context, or builds it. Nothing else leaves this stage.
FROM ${BASE_IMAGE} AS wheels
ARG VENDOR=""
ARG PYTHON=python3
ARG MEND_PYTHON=${PYTHON}
ARG MEND_OPTIONS=""
ARG WHEELMEND=/tmp/mend/context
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
            unset PYTHONPATH PIP_CONSTRAINT; \
            if "$MEND_PYTHON" -m venv /tmp/mend/venv; then \
                /tmp/mend/venv/bin/python -m pip install --quiet "$WHEELMEND"; \
            else \
                "$MEND_PYTHON" -m venv --clear --without-pip /tmp/mend/venv; \
                "$MEND_PYTHON" -m pip --python /tmp/mend/venv install --quiet "$WHEELMEND"; \
            fi \
        ); \
        for vendor in $VENDOR; do \
            /tmp/mend/venv/bin/python -I /tmp/mend/venv/bin/wheelmend build "$vendor" \
                --specs /context/vendor_specs --from "env:$PYTHON" --out /tmp/mend/dist \
                $MEND_OPTIONS; \
        done; \
    fi; \
    chmod -R a+rX /tmp/mend/dist


FROM ${BASE_IMAGE}
ARG PYTHON=python3
# The base may be an image that this file built.
RUN rm -f /opt/wheelmend/dist/*.whl
COPY --from=wheels /tmp/mend/dist /opt/wheelmend/dist
# --force-reinstall is for --keep-version wheels. The base's own constraints may pin the broken one.
RUN unset PIP_CONSTRAINT; \
    PIP_BREAK_SYSTEM_PACKAGES=1 "$PYTHON" -m pip install \
        --no-deps --no-index --no-cache-dir --force-reinstall /opt/wheelmend/dist/*.whl
RUN "$PYTHON" /opt/wheelmend/dist/wheelmend_verify.py
# A later install that would bring the broken package back now fails.
ENV PIP_CONSTRAINT="${PIP_CONSTRAINT} /opt/wheelmend/dist/constraints.txt" \
    UV_CONSTRAINT="${UV_CONSTRAINT} /opt/wheelmend/dist/constraints.txt"
