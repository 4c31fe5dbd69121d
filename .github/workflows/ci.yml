name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get -qq update
          apt-get -qq install --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/aotc/disk_cache
            ~/.cache/aotc/sources
          key: aotc-${{ github.sha }}
          restore-keys: aotc-
      - run: .ci/run
