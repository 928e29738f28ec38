# Repeats a lab study and fails if agents now do worse. It spends model credit, so it does nothing until the
# repository's variable BENCH_GATE_BASELINE names a committed study. docs/experiments.md has the set-up.
name: Gate

on:
  schedule:
    - cron: "17 5 * * 1"
  pull_request:
    paths: ["conditions/**"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    name: Compare with the baseline
    # A pull request from a fork gets no secret, so it has no model to run.
    if: >-
      vars.BENCH_GATE_BASELINE != '' &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    timeout-minutes: 350
    environment: gate
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    env:
      BASELINE: ${{ vars.BENCH_GATE_BASELINE }}
      STUDY: gate-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: sh .github/install-bench.sh
      - name: Plan the study
        id: plan
        run: |
          changed=()
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            for folder in conditions/*/; do
              if [ -d "$folder" ] && ! git diff --quiet HEAD^ HEAD -- ":(literal)$folder"; then
                changed+=("--condition=$(basename "$folder")")
              fi
            done
            if [ "${#changed[@]}" = 0 ]; then
              echo "No condition was added or changed, so nothing ran." >> "$GITHUB_STEP_SUMMARY"
              exit 0
            fi
          fi
          bench plan "$STUDY" --from "$BASELINE" --lab "${changed[@]}" --operator "the gate (a program)" \
            --json > "$RUNNER_TEMP/plan.json"
          echo "planned=yes" >> "$GITHUB_OUTPUT"
      - name: Build the agent's image
        if: steps.plan.outputs.planned
        run: |
          bench image build --agent "$(jq --raw-output .agent "$RUNNER_TEMP/plan.json")" \
            --protocol "$(jq --raw-output .protocol.version "$RUNNER_TEMP/plan.json")"
      - name: Run it
        if: steps.plan.outputs.planned
        timeout-minutes: 320
        env:
          BENCH_ENV: ${{ secrets.BENCH_ENV }}
          MAX_COST: ${{ vars.BENCH_GATE_MAX_COST || '20' }}
        run: |
          (umask 077 && printf '%s\n' "$BENCH_ENV" > .env)
          unset BENCH_ENV
          [ "$MAX_COST" != none ] || MAX_COST=
          exec bench run --study "$STUDY" ${MAX_COST:+--max-cost "$MAX_COST"} --yes
      - name: Compare
        if: steps.plan.outputs.planned
        run: |
          arms=$(jq --raw-output '.conditions[]?.name' "$RUNNER_TEMP/plan.json")
          [ "$GITHUB_EVENT_NAME" = pull_request ] || arms="none $arms"
          earlier=$(bench status "$BASELINE" --json | jq --raw-output '"none", .conditions[]?')
          status=0
          for arm in $arms; do
            # A condition is held to its earlier self, and a new one to no help at all.
            reference="$STUDY:none"
            if grep --quiet --line-regexp --fixed-strings "$arm" <<< "$earlier"; then
              reference="$BASELINE:$arm"
            fi
            bench compare "$reference" "$STUDY:$arm" --fail-on-regression --markdown \
              >> "$GITHUB_STEP_SUMMARY" || status=1
          done
          if [ "$(bench status "$STUDY" --json | jq '.done == .planned')" != true ]; then
            echo "::error::The study paused before its end. The step 'Run it' says why."
            status=1
          fi
          exit "$status"
      - name: Keep the plan and the bundles
        if: always() && steps.plan.outputs.planned
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ env.STUDY }}
          path: |
            data/studies
            data/runs
