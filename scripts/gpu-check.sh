#!/usr/bin/env bash
# gpu-check.sh [CHECK...]   runs the checks in gpucheck/ on this machine's GPU, after make
# gpu-check.sh --bench ...  runs bench/overhead instead, with those arguments
# gpu-check.sh --pack       writes dist/gpu-check.tar.gz, which does the same on a machine without Go:
#                           unpack it, and run gpu-check/scripts/gpu-check.sh
# $PYTHON (default python3) needs PyTorch, Triton, JAX and uvloop, and PATH needs nvcc, cuobjdump and ncu.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -f go.mod ]]; then
  # OpenTelemetry's SDK is pure Python, so this copy serves any interpreter.
  scripts/fetch.sh python
  rm -rf build/site
  mkdir -p build/site
  site=$(.tools/python/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  shopt -s nullglob
  cp -R "$site"/{opentelemetry,importlib_metadata,zipp,typing_extensions}* build/site
fi

if [[ ${1:-} == --pack ]]; then
  mkdir -p dist
  tar --create --gzip --file dist/gpu-check.tar.gz --transform 's,^,gpu-check/,' --exclude __pycache__ \
    bin lib build/{example-go,demo,site} builder-config.yaml deploy sdk/python/gpuspan probe/include gpucheck \
    bench/overhead scripts/gpu-check.sh
  echo "wrote dist/gpu-check.tar.gz"
  exit
fi

program=gpucheck/run.py
if [[ ${1:-} == --bench ]]; then
  program=bench/overhead/run.py
  shift
fi
PYTHONPATH=$PWD/build/site${PYTHONPATH:+:$PYTHONPATH} exec "${PYTHON:-python3}" "$program" "$@"
