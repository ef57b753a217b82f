# Prometheus for compose.yaml. Exemplars need --enable-feature=exemplar-storage.

global:
  # Exemplars are served for one collection_interval, so a longer time here would miss some.
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: gpuspan
    static_configs:
      - targets: ["collector:9464"]
  - job_name: gpuspan-collector
    static_configs:
      - targets: ["collector:8888"]
