# Start it on the branch that holds the study's plan. Bundles are committed to that branch, so starting it
# again runs only what is left. The pull request opens once the study is whole.
name: Study

on:
  workflow_dispatch:
    inputs:
      study:
        description: The study's name. A live study sends real email and spends model credit.
        required: true
        type: string
      stage:
        description: Repetitions start only once the smoke attempts are signed off on this branch.
        type: choice
        options: [smoke, repetitions]
        default: smoke
      shards:
        description: Machines that run side by side.
        type: choice
        options: ["1", "2", "3", "4", "6", "8"]
        default: "3"
      max-cost:
        description: US dollars for the study. Each shard sees what was spent before this run, and its own. Clear it for an agent that reports no cost.
        required: false
        type: string
        default: "10"

permissions: {}

concurrency:
  group: study-${{ github.ref }}
  cancel-in-progress: false

env:
  STUDY: ${{ inputs.study }}
  BASE: ${{ github.event.repository.default_branch }}

jobs:
  split:
    name: Split into shards
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      shards: ${{ steps.split.outputs.shards }}
    steps:
      - id: split
        env:
          SHARDS: ${{ inputs.shards }}
        run: |
          if [ "$GITHUB_REF_TYPE" != branch ] || [ "$GITHUB_REF_NAME" = "$BASE" ]; then
            echo "::error::Start this on the study's own branch. Results reach $BASE by a pull request."
            exit 1
          fi
          echo "shards=[$(seq -s , "$SHARDS")]" >> "$GITHUB_OUTPUT"

  run:
    name: Shard ${{ matrix.shard }}
    needs: split
    # GitHub's "re-run" would repeat attempts whose bundles are not committed yet, and their emails.
    if: github.run_attempt == 1
    runs-on: ubuntu-latest
    environment: study
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.split.outputs.shards) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The branch as it is now, which an earlier run may have added to while this one waited.
          ref: ${{ github.ref }}
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: sh .github/install-bench.sh
      - name: Build the agent's image
        shell: bash
        run: |
          agent=$(bench status --study "$STUDY" --json | jq --raw-output .agent)
          bench image build --agent "$agent"
      - name: Run this shard's attempts
        # Short of the job's six hours, so that the bundles are still handed over.
        timeout-minutes: 320
        env:
          BENCH_ENV: ${{ secrets.BENCH_ENV }}
          SHARD: ${{ matrix.shard }}/${{ inputs.shards }}
          MAX_COST: ${{ inputs.max-cost }}
          SMOKE: ${{ inputs.stage == 'smoke' && 'yes' || '' }}
        run: |
          (umask 077 && printf '%s\n' "$BENCH_ENV" > .env)
          unset BENCH_ENV
          exec bench run --study "$STUDY" ${SMOKE:+--smoke} --shard "$SHARD" ${MAX_COST:+--max-cost "$MAX_COST"} --yes
      - name: Set the new bundles aside, whatever their outcomes
        if: always()
        run: |
          mkdir "$RUNNER_TEMP/bundles"
          git ls-files --others -z -- data/runs | xargs -0 -r cp --parents -t "$RUNNER_TEMP/bundles"
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/bundles
          if-no-files-found: ignore

  gather:
    name: Gather into one pull request
    needs: [split, run]
    if: always() && needs.split.result == 'success'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # To push the bundles to the study's branch.
      pull-requests: write # To open the pull request.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.ref }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - run: sh .github/install-bench.sh
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Verify and commit the bundles
        run: |
          bench verify
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --force data
          git diff --cached --quiet || git commit --quiet --message "Add attempts of the study $STUDY"
      - name: Push them
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git push origin "HEAD:$GITHUB_REF"
      - name: Open the pull request if the study is whole
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          bench status --study "$STUDY"
          [ "$(bench status --study "$STUDY" --json | jq .complete)" = true ] || exit 0
          request=$(bench submit --study "$STUDY" --base "origin/$BASE" --branch "$GITHUB_REF_NAME" --json)
          if [ "$(gh pr list --head "$GITHUB_REF_NAME" --json number --jq length)" = 0 ]; then
            gh pr create --base "$BASE" --head "$GITHUB_REF_NAME" \
              --title "$(jq --raw-output .title <<< "$request")" \
              --body-file "$(jq --raw-output .body <<< "$request")"
          fi
