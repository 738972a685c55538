#!/bin/sh
# Prints the extra that holds the CUDA wheels for this machine's driver and cards, if any do.
set -eu

case ${CUDA_WHEELS:-auto} in
  13) echo cuda && exit ;;
  12) echo cuda12 && exit ;;
  none) exit ;;
  auto) ;;
  *) echo "error: CUDA_WHEELS must be 13, 12 or none, not $CUDA_WHEELS" >&2 && exit 1 ;;
esac

driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || exit 0
driver=${driver%%.*}
case $driver in '' | *[!0-9]*) exit ;; esac

# The oldest card's compute capability, times ten: 7.5 is 75. Old drivers do not report it.
card=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
  grep '^[0-9]' | tr -d '.\r' | sort -n | head -n 1)

if [ "$driver" -ge 580 ] && [ "${card:-75}" -ge 75 ]; then
  echo cuda
elif [ "$driver" -ge 525 ] && [ "${card:-52}" -ge 52 ]; then
  echo cuda12
else
  echo "This GPU is not used: JAX needs driver 525 (here $driver) and compute capability 5.2." >&2
fi
