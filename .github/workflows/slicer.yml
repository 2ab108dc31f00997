# Runs the module's self-tests in the real 3D Slicer application.
name: Slicer self-tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  SLICER_VERSION: "5.12.3"

jobs:
  self-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4

      - name: Install Slicer's system libraries
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin

      - name: Download Slicer
        run: |
          mkdir "$RUNNER_TEMP/Slicer"
          curl --fail --location --retry 3 --output "$RUNNER_TEMP/Slicer.tar.gz" \
            "https://download.slicer.org/download?os=linux&stability=release&version=$SLICER_VERSION"
          tar -xzf "$RUNNER_TEMP/Slicer.tar.gz" -C "$RUNNER_TEMP/Slicer" --strip-components=1

      # With a wrong path VesselStat imports as an empty namespace and no test runs, so check the count.
      - name: Run the self-tests
        shell: bash
        run: |
          xvfb-run --auto-servernum "$RUNNER_TEMP/Slicer/Slicer" --no-splash --testing \
            --additional-module-paths "$GITHUB_WORKSPACE/VesselStat" \
            --python-code "import slicer.testing; slicer.testing.runUnitTest(['$GITHUB_WORKSPACE/VesselStat'], 'VesselStat')" \
            2>&1 | tee "$RUNNER_TEMP/self-tests.log"
          grep -E "Ran [1-9][0-9]* tests" "$RUNNER_TEMP/self-tests.log"
