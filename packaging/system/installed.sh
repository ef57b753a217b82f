#!/bin/sh
# Restarts a collector that is running. A new one is not started, since it has no backend yet.
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  systemctl try-restart otelcol-gpu.service || true
fi
