# Grafana's data sources for compose.yaml. exemplarTraceIdDestinations makes each dot a link to its trace.
# For Tempo, give the second one "type: tempo" and Tempo's URL.

apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 10s
      exemplarTraceIdDestinations:
        - name: trace_id
          datasourceUid: traces
  - name: Traces
    uid: traces
    type: jaeger
    access: proxy
    url: http://jaeger:16686
