name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        stage: [usual]
        include:
          - {os: ubuntu-latest, stage: oldest}
          - {os: ubuntu-latest, stage: newest}
    runs-on: ${{ matrix.os }}
    env:
      PYTHON: python
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: matrix.stage == 'newest'
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'macOS'
        run: brew install libomp  # for LightGBM
      - run: bash .ci/run ${{ matrix.stage }}
        shell: bash
