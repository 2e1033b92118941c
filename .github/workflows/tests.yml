name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  everything:
    name: All tests and linters
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run

  lowest:
    name: Lowest declared versions
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: scripts/test-lowest -q

  pyside:
    name: Widget on PySide6
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      QT_API: pyside6
      PYTEST_QT_API: pyside6
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: scripts/install cluster,formats --group test PySide6
      - run: .venv/bin/python -m pytest tests/gui

  core:
    name: Core on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install "pip>=25.1"
      - run: python -m pip install ".[cluster,formats]" --group test
      - run: python -m pytest --ignore tests/gui -p no:pytest-qt

  sanitizers:
    name: Sanitizers and fuzzing
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: scripts/sanitize
      - run: scripts/sanitize -m fuzz --seconds 30 --seed 1000

  installs:
    name: Clean installs
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # pip clones this checkout
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: scripts/check-release
