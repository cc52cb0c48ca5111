# It has not been run yet. Tests that need the reference data skip here.
name: tests
on:
  workflow_dispatch:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", kernels: "1" }
          - { os: macos-latest, python: "3.13", kernels: "0" }
          - { os: windows-latest, python: "3.12", kernels: "0" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      WHEATDET_REQUIRE_KERNELS: ${{ matrix.kernels }}
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false # the formatters expect LF
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install --no-cache-dir --editable ".[dev]"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci --no-audit --no-fund
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy --platform linux
      - run: lint-imports
      - run: npx biome ci --error-on-warnings
      - run: npx tsc
      - run: python -m pytest -n auto --maxprocesses 4 --dist worksteal
