#!/bin/sh
# Stops the collector on removal, which dpkg calls "remove" and rpm "0", but not on an upgrade.
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  case $1 in
    remove | 0) systemctl disable --now otelcol-gpu.service || true ;;
  esac
fi

# Python compiles the SDK in place when root runs it.
find "${DPKG_ROOT:-}/usr/lib/gpuspan/python" -name __pycache__ -prune -exec rm -r {} + || true
