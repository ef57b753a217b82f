{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "gpuspan.metadata" (list . "monitor") }}
    {{- range $key, $value := .Values.serviceMonitor.labels }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuspan
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints:
    - port: gpuspan-metrics
      interval: 10s  # exemplars are served for one collection_interval
    - port: gpuspan-self
    {{- if .Values.daemonSet.dcgmExporter.enabled }}
    - port: dcgm
      honorLabels: true  # pod, namespace and container name the GPU's holder
    {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "gpuspan.metadata" (list . "rules") }}
    {{- range $key, $value := .Values.prometheusRule.labels }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
spec:
  {{- include "gpuspan.file" (list . "rules.yaml" dict) | nindent 2 }}
{{- end }}
