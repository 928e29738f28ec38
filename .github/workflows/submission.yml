# The pull request's files are only read. The code that reads them is the base branch's, and has no secret.
name: Submission

on: pull_request

permissions: {}

concurrency:
  group: submission-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    name: bench verify
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - name: Check out the base branch
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.base_ref }}
          path: base
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install bench as the base branch has it
        run: sh base/.github/install-bench.sh
      - name: Check out the pull request, merged into its base
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: submission
          fetch-depth: 0
          persist-credentials: false
      - name: Verify
        run: bench --root submission verify --base "origin/$GITHUB_BASE_REF"
