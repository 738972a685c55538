#!/bin/sh
# Runs uv from the project's root: the one on PATH, or else a private copy, installed in .uv once.
set -eu
private=$PWD/.uv

if [ ! -x "$private/bin/uv" ]; then
  if uv --version >/dev/null 2>&1; then
    exec uv "$@"
  fi
  # From /, because pyenv's python3 refuses to start beside a .python-version that it lacks.
  # Debian's Python comes without pip or without venv, so either will do.
  if ! log=$(
    exec 2>&1
    cd /
    if python3 -m pip --version; then
      python3 -m pip install --only-binary :all: --upgrade --target "$private" uv
    else
      python3 -m venv "$private" && "$private/bin/pip" install --only-binary :all: uv
    fi
  ); then
    echo "error: zsc needs uv to set itself up; install it, or Python $(cat .python-version)" \
      "with pip. This python3 could not: $(echo "$log" | grep . | tail -n 1)" >&2
    exit 1
  fi
fi
exec "$private/bin/uv" "$@"
