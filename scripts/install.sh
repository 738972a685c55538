#!/bin/sh
# Brings .venv up to date, from the project's root. Usage: scripts/install.sh [EXTRA…]
set -eu
exec >&2
wanted=$(cat .python-version)
newer=${wanted%.*}.$((${wanted#*.} + 1))
stamps=.venv/.installed

uv() { sh scripts/uv.sh "$@"; }
version() { .venv/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }
# From /, because pyenv's python3 refuses to start beside a .python-version that it lacks.
find_python() {
  uv python find --system --no-project "$1" || uv python find --directory / --system "$1"
} 2>/dev/null
create() { uv venv --quiet --clear --no-project --python "$1" .venv; }

# A cluster's login node has other cards than its jobs, or none, so a choice of wheels is kept.
export CUDA_WHEELS="${CUDA_WHEELS:-$(cat "$stamps/wheels" 2>/dev/null || echo auto)}"
cuda=$(sh scripts/cuda_extra.sh)
for extra in cuda cuda12; do
  if [ -z "$cuda" ] && [ -e "$stamps/$extra" ]; then
    cuda=$extra # the plugin must keep up with JAX's version
  fi
done

found=$(version) || found=none
if [ "$found" != "$wanted" ]; then
  uv --version >/dev/null
  if python=$(find_python "$wanted"); then
    create "$python"
  elif [ "$found" = "$newer" ] && [ -d "$stamps" ]; then
    : # made below, on an earlier day
  elif create "$wanted" 2>/dev/null; then
    : # uv downloaded it
  elif python=$(find_python "$newer"); then
    echo "uv could neither find nor download Python $wanted, so .venv uses $newer."
    create "$python"
  else
    echo "error: zsc needs Python $wanted, and uv could neither find nor download it." \
      "Install it, and run make again."
    exit 1
  fi
  if [ "$found" != none ] && [ "$found" != "$(version)" ]; then
    echo "The old .venv had Python $found, and is replaced."
  fi
fi

mkdir -p "$stamps"
if [ "$(cat "$stamps/wheels" 2>/dev/null)" != "$CUDA_WHEELS" ]; then
  echo "$CUDA_WHEELS" >"$stamps/wheels"
fi

# Each installed extra has a stamp, which holds until the dependencies change or the folder moves.
state=$({ pwd -P && cat pyproject.toml requirements.lock; } | cksum)
extras="notebook slurm $cuda $*"
missing=
for extra in $extras; do
  [ "$(cat "$stamps/$extra" 2>/dev/null)" = "$state" ] || missing="$missing $extra"
done
[ -n "$missing" ] || exit 0

echo "Setting up .venv, once."
set -- --editable ".[$(echo $extras | tr ' ' ,)]" --constraints requirements.lock

# JAX can load one CUDA plugin only, and the two generations' libraries share file names.
case $cuda in cuda) other=cuda12 number=12 ;; cuda12) other=cuda number=13 ;; *) other=none ;; esac
if [ -e "$stamps/$other" ]; then
  uv pip uninstall --quiet --python .venv "jax-cuda$number-plugin" "jax-cuda$number-pjrt"
  rm "$stamps/$other"
  set -- "$@" --reinstall
fi

uv pip install --quiet --python .venv --only-binary :all: --no-binary zsc "$@"
for extra in $extras; do
  echo "$state" >"$stamps/$extra"
done
