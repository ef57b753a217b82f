apiVersion: v2
name: gpuspan
description: GPU work inside your traces, and GPU metrics, by an OpenTelemetry Collector
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"  # sidecar containers, and a sleep before stopping
