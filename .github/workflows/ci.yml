name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup target add aarch64-unknown-linux-gnu thumbv8m.main-none-eabihf wasm32-unknown-unknown
      # Chromium's sandbox needs user namespaces, which Ubuntu's AppArmor denies it by default.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/cache@v4
        with:
          path: |
            target/tools/mdbook-*
            target/tools/lychee-*
          key: book-tools-${{ runner.os }}-${{ hashFiles('xtask/src/book.rs') }}
      - run: .ci/run
