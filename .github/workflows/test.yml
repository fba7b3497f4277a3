# UNTESTED: this workflow has not yet run. Remove this notice once it has passed.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # PyPI's PyTorch brings several GB of CUDA libraries.
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  ros:
    name: ROS 2 ${{ matrix.distro }}
    runs-on: ubuntu-latest
    container: ros:${{ matrix.distro }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, lyrical]
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y build-essential cmake python3-dev python3-venv
      - shell: bash
        run: source /opt/ros/${{ matrix.distro }}/setup.bash && .ci/run

  wheels:
    name: ROS 2 wheels, Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.12"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
