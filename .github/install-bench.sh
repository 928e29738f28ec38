#!/bin/sh
# Installs `bench` for a workflow: from this checkout if it is the source, else from the commit that
# bench-source.txt pins. Never by name: the distribution is on no index, so anybody could claim that name.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)

if ! grep -qs '^name = "api-agent-bench"' "$source/pyproject.toml"; then
  # Only visible ASCII is kept, so a byte-order mark, CRLF or stray spaces make no difference.
  pin=$(LC_ALL=C tr -cd '!-~\n' < "$source/.github/bench-source.txt" | grep '^[^#]' || true)
  pin=${pin#git+}
  if ! printf '%s' "$pin" | tr '\n' ' ' | grep -Eqx '(https|file)://[^ ]+@[0-9a-fA-F]{40}'; then
    echo "Pin Agent Bench in .github/bench-source.txt, on one line: https://HOST/OWNER/REPOSITORY@FULL_COMMIT_HASH" >&2
    exit 1
  fi
  source=$(mktemp -d)
  git -C "$source" init --quiet
  git -C "$source" fetch --quiet --depth 1 "${pin%@*}" "${pin##*@}"
  git -C "$source" checkout --quiet FETCH_HEAD
fi

python -I -m pip install --quiet --requirement "$source/requirements.txt"
python -I -m pip install --quiet --no-deps "$source"
