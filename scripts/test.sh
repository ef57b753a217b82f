#!/usr/bin/env bash
# Runs the named test suites, the group unit or system, or all of them, after make has built the binaries.
# It ends by naming what failed, and what was skipped and why. With CI=true, a skip
# fails the run unless it is for want of a GPU, or of ../shared where that folder is absent.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
root=$PWD
source scripts/timed.sh

log=$(mktemp)
trap 'rm -f "$log"' EXIT
failed=()
skipped=()

skip() { skipped+=("$suite: $*"); }

# need TOOL fetches a tool, or skips the suite and fails.
need() {
  scripts/fetch.sh "$1" 2>&1 | tee "$log" && return
  skip "$(tail -n 1 "$log")"
  return 1
}

# logged AWK-PROGRAM COMMAND... runs a test runner; the program prints a line for each test that it skipped.
logged() {
  "${@:2}" 2>&1 | tee "$log"
  local status=$? line
  while read -r line; do skip "$line"; done < <(awk "$1" "$log")
  return $status
}

# go_test FOLDER ARGUMENT... uses no cached result, because tests compile and run files that Go does not track.
# make lint runs vet. The compiler gets more room before it collects garbage, and the tests do not.
go_test() {
  # shellcheck disable=SC2016
  logged '/^(=== |DONE |$)/ { if (test) print test ":" reason; test = "" }
          /^=== SKIP: / { test = $3 " " $4; reason = ""; next }
          test { $1 = $1; reason = " " $0 }' \
    env -C "$1" GOGC=400 GOMEMLIMIT=4GiB "$root/.tools/bin/gotestsum" --no-color --format-hide-empty-pkg -- \
    -count=1 -vet=off -timeout=30m -exec 'env -u GOGC -u GOMEMLIMIT' "${@:2}"
}

python_test() { # ENVIRONMENT FOLDER ARGUMENT...
  need "$1" || return 0
  logged 'sub(/^SKIPPED \[[0-9]+\] /, "")' env -C "$2" "$root/.tools/$1/bin/python" -m pytest -q -rfEs --color=no "${@:3}"
}

suite_go() {
  need cuda-13.2 # without these two, only internal/arch's comparisons with NVIDIA's tools are skipped
  need ptxas-13.1
  go_test . -race ./... && go_test distribution ./...
}

suite_cli() { go_test cli -race ./...; }

suite_probe() { go_test test -race ./probetest; }

suite_nocgo() {
  CGO_ENABLED=0 go build ./... && CGO_ENABLED=0 go -C cli build ./... && CGO_ENABLED=0 go_test . . ./internal/device/...
}

suite_sdk-go() { go_test sdk/go -race ./...; }

suite_examples-go() { go_test examples/go ./...; }

suite_sdk-python() { python_test python sdk/python; }

# docs/reference/sdk.md states these versions.
suite_sdk-versions() {
  local status=0
  python_test sdk-oldest sdk/python --with=libraries || status=1
  python_test sdk-newest sdk/python --with=libraries || status=1
  python_test sdk-newest-python sdk/python || status=1
  python_test sdk-launcher sdk/python --with=launcher tests/launcher || status=1
  return $status
}

suite_stacks() {
  local python
  for python in python sdk-oldest sdk-newest sdk-launcher sdk-newest-python; do need $python || return 0; done
  go_test test ./stacktest
}

# This adds the other Pythons that have stacks, and holds the probe's layouts against PyTorch's headers.
suite_stacks-all() {
  need python-3.10 && need python-3.11 || return
  TEST_PYTHONS=$root/.tools/python-3.10:$root/.tools/python-3.11 TEST_PYTORCHES=$root/.tools/sdk-oldest:$root/.tools/sdk-newest suite_stacks
}

suite_bench() { python_test python bench/overhead; }

suite_probe-abi() {
  local cuda status=0
  for cuda in cuda-12.1 cuda-13.2; do
    need $cuda || continue
    make -C probe abi CUDA_INCLUDE="$root/.tools/$cuda/include" || status=1
  done
  return $status
}

suite_e2e() {
  need prometheus
  need kubernetes
  need compose
  timed jaeger need jaeger # without it, the other tests can still run
  local packages
  mapfile -t packages < <(go -C test list ./... | grep -Ev '/(probetest|stacktest|dist)$')
  go_test test "${packages[@]}"
}

# This leaves to the suite release the tests that compile for another architecture, or build a collector of their own.
suite_dist() {
  need packaging || return 0
  local host other=arm64
  host=$(go env GOHOSTARCH)
  [[ $host == amd64 ]] || other=amd64
  make --silent dist ARCHS="$host" && make --silent -C packaging standin || return
  go_test test -skip "^TestAUsersOwnCollector|^TestEach.*RunsOnGlibc228$/$other" ./dist
}

# Another architecture's collector takes many minutes to compile, so only its wheel is built unless ARCHS names it.
suite_release() {
  local arch
  need packaging && need builder && need qemu || return
  make --silent dist ARCHS="${ARCHS:-$(go env GOHOSTARCH)}" || return
  for arch in amd64 arm64; do make --silent -C packaging ARCH=$arch wheel standin || return; done
  go_test test ./dist
}

suite_hardware() { skip "needs a GPU; run make gpu-check on a machine that has one"; }

# CI runs these two groups side by side. The first keeps the cores busy, and the second waits for much of its time.
unit=(go cli probe nocgo sdk-go examples-go)
system=(e2e sdk-versions stacks sdk-python bench probe-abi hardware)
all=("${unit[@]}" "${system[@]}")
case $* in
  '') set -- "${all[@]}" ;;
  unit) set -- "${unit[@]}" ;;
  system) set -- "${system[@]}" ;;
esac

scripts/fetch.sh gotestsum || exit
for suite; do
  if ! declare -F "suite_$suite" >/dev/null; then
    echo "unknown suite $suite; choose from: ${all[*]} stacks-all dist release" >&2
    exit 2
  fi
  printf '\n== %s\n' "$suite"
  timed "suite $suite" "suite_$suite" || failed+=("$suite")
done

may_be_skipped() { # REASON
  local for_want_of_gpu='([Nn]eeds an?|[Nn]o) (real |NVIDIA )*GPU'
  [[ $1 =~ $for_want_of_gpu ]] || [[ $1 == *"needs ../shared/"* && ! -d ../shared ]]
}

echo
for entry in "${skipped[@]}"; do
  echo "SKIPPED $entry"
  if [[ ${CI:-} == true ]] && ! may_be_skipped "$entry"; then
    failed+=("${entry%%:*}: in CI only what needs a GPU, or an absent ../shared, may be skipped")
  fi
done
if ((${#failed[@]})); then
  printf 'FAILED %s\n' "${failed[@]}"
  exit 1
fi
echo "PASSED, with ${#skipped[@]} skipped"
