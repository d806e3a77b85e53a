# Builds and audits every fixed wheel, and each night surveys and upgrades each vendor.
#
# Values from the specs reach the steps only through `env`, never as part of a script.
name: Wheels

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: wheels-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  matrix:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      wheels: ${{ steps.list.outputs.wheels }}
      audits: ${{ steps.list.outputs.audits }}
      vendors: ${{ steps.list.outputs.vendors }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.txt
      - id: list
        run: make ci-matrix

  wheel:
    name: ${{ matrix.name }}
    needs: matrix
    if: github.event_name != 'schedule' && needs.matrix.outputs.wheels != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.matrix.outputs.wheels) }}
    env:
      VENDOR: ${{ matrix.vendor }}
      BUILDS: ${{ matrix.builds }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.txt
      - name: Install torch if the checks need it
        run: make ci-torch
        env:
          PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_CPU_INDEX }}
      - name: Build and prove the wheels
        run: make ci-wheels
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.name }}
          path: dist/
          if-no-files-found: error
          compression-level: 0

  audit:
    name: Audit ${{ matrix.vendor }}
    needs: matrix
    if: needs.matrix.outputs.audits != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        vendor: ${{ fromJSON(needs.matrix.outputs.audits) }}
    env:
      VENDOR: ${{ matrix.vendor }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.txt
      - run: make ci-audit

  survey:
    name: Survey ${{ matrix.vendor }}
    needs: matrix
    if: >-
      (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch')
      && needs.matrix.outputs.vendors != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        vendor: ${{ fromJSON(needs.matrix.outputs.vendors) }}
    env:
      VENDOR: ${{ matrix.vendor }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.txt
      - run: make ci-survey

  upgrade:
    name: Upgrade ${{ matrix.vendor }}
    needs: matrix
    if: >-
      (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch')
      && needs.matrix.outputs.vendors != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        vendor: ${{ fromJSON(needs.matrix.outputs.vendors) }}
    env:
      VENDOR: ${{ matrix.vendor }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: .ci/requirements.txt
      - name: Install torch if the checks need it
        run: make ci-torch
        env:
          PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_CPU_INDEX }}
      - run: make ci-upgrade
      - uses: actions/upload-artifact@v7
        with:
          name: upgrade-${{ strategy.job-index }}
          path: dist/upgrade/
          retention-days: 1

  # The only job that may write. It runs no spec or check, and uses no cache that they could fill.
  pull-request:
    name: Propose ${{ matrix.vendor }}
    needs: [matrix, upgrade]
    # One vendor's conflict does not hold the others back.
    if: ${{ !cancelled() && needs.upgrade.result != 'skipped' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        vendor: ${{ fromJSON(needs.matrix.outputs.vendors) }}
    env:
      VENDOR: ${{ matrix.vendor }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: upgrade-${{ strategy.job-index }} # unlike a name, it may match nothing
          path: dist/upgrade/
          merge-multiple: true
      - run: make ci-pull-request
        env:
          GH_TOKEN: ${{ github.token }}
