#!/bin/sh
# Brings .venv up to date, from the project's root. Usage: scripts/install.sh [EXTRA…]
set -eu
exec >&2
wanted=$(cat .python-version)
newer=${wanted%.*}.$((${wanted#*.} + 1))
stamps=.venv/.installed

uv() { sh scripts/uv.sh "$@"; }
version() { .venv/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }
create() { uv venv --quiet --clear --no-project --python "$1" .venv 2>/dev/null; }

cuda=$(sh scripts/cuda_extra.sh)

found=$(version) || found=none
if [ "$found" != "$wanted" ] && [ ! -e ".venv/.$found-in-place-of-$wanted" ]; then
  uv --version >/dev/null
  # uv downloads a Python that is missing, if the network lets it.
  if ! create "$wanted"; then
    if ! create "$newer"; then
      echo "error: zsc needs Python $wanted, and uv could neither find nor download it." \
        "Install it, and run make again."
      exit 1
    fi
    touch ".venv/.$newer-in-place-of-$wanted"
    echo "Python $wanted is not to be had, so .venv uses $newer, with unpinned libraries."
  fi
  found=$(version)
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
set -- --editable ".[$(echo $extras | tr ' ' ,)]"
if [ "$found" = "$wanted" ]; then
  set -- "$@" --constraints requirements.lock
fi

# JAX can load one CUDA plugin only, and the two generations' libraries share file names.
case $cuda in cuda) other=cuda12 number=12 ;; cuda12) other=cuda number=13 ;; *) other=none ;; esac
if [ -e "$stamps/$other" ]; then
  uv pip uninstall --quiet --python .venv "jax-cuda$number-plugin" "jax-cuda$number-pjrt"
  rm "$stamps/$other"
  set -- "$@" --reinstall
fi

uv pip install --quiet --python .venv --only-binary :all: --no-binary zsc "$@"
mkdir -p "$stamps"
for extra in $extras; do
  echo "$state" >"$stamps/$extra"
done
