{{- if ne .Values.mode "attach" }}
apiVersion: v1
kind: ConfigMap
{{ include "gpuspan.metadata" (list . "collector") }}
data:
  config.yaml: |
    {{- include "gpuspan.collectorConfig" . | nindent 4 }}
{{- end }}
{{- if .Values.gateway.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "gpuspan.metadata" (list . "gateway") }}
data:
  config.yaml: |
    {{- include "gpuspan.gatewayConfig" . | nindent 4 }}
{{- end }}
