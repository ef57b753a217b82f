# Metrics alone, of devices and workloads, for Prometheus to scrape.
#
#   GPUSPAN_PROMETHEUS=:9464 otelcol-gpu --config deploy/backends/prometheus.yaml

receivers:
  gpu:

exporters:
  prometheus:
    endpoint: ${env:GPUSPAN_PROMETHEUS:-127.0.0.1:9464}
    # Without these labels, the series of different GPUs could not be told apart.
    resource_constant_labels:
      included: ["*"]
    # A GPU that stops answering must not go on showing its last values. Keep this
    # above the receiver's collection_interval.
    metric_expiration: 25s
    enable_open_metrics: true  # for exemplars

service:
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:GPUSPAN_LISTEN:-127.0.0.1}
                port: 8888
                # The names of the Collector's default, which the alert rules use.
                without_type_suffix: true
                without_units: true
                without_scope_info: true
  pipelines:
    metrics:
      receivers: [gpu]
      exporters: [prometheus]
