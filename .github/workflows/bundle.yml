# The download without Python. It has not been run on Windows or macOS yet.
name: bundle
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-22.04]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install --editable ".[app]" "pyinstaller>=6.10"
      - run: python bundle/build.py
      - name: Count the sample with it
        run: |
          python -c "from pathlib import Path; from wheatdet.jobs.counting.sample import write_sample; write_sample(Path('sample'))"
          dist/wheatdet/wheatdet count sample/photos --quadrat-m 0.25 --plots sample/layout.csv --out counted
      # A tar file keeps the program's permission to run, and the libraries' links.
      - run: tar -C dist -czf wheatdet-${{ runner.os }}.tar.gz wheatdet
      - uses: actions/upload-artifact@v4
        with:
          name: wheatdet-${{ runner.os }}
          path: wheatdet-${{ runner.os }}.tar.gz
