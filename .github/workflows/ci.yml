name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      matrix:
        script: [run, slow]
    container:
      image: rust:1.95-bookworm
      # The tests make mount namespaces, so as to leave the machine's /etc alone.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup component add clippy rustfmt
      - run: .ci/${{ matrix.script }}

  windows:
    runs-on: windows-2022
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: KhronosGroup/OpenCL-Headers
          ref: v2023.02.06
          path: target/headers
      - run: rustup default 1.95
      - run: cargo xtask dist
      - run: .ci/smoke-windows target/headers
