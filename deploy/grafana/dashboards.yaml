# Has Grafana load dashboard.json, from where compose.yaml mounts it.

apiVersion: 1
providers:
  - name: gpuspan
    type: file
    options:
      path: /etc/grafana/dashboards
