{{- if and (eq .Values.mode "attach") (or .Values.gateway.enabled .Values.persistentQueue.enabled) }}
{{- fail "mode: attach has no collector; set gateway and persistentQueue in the DaemonSet's release" }}
{{- end }}
{{- if and (eq .Values.mode "sidecar") .Values.persistentQueue.enabled (not .Values.gateway.enabled) }}
{{- fail "a sidecar has no lasting folder; set gateway.enabled too, and the gateways keep the persistent queue" }}
{{- end }}
{{- if and (ne .Values.mode "daemonset") (or .Values.daemonSet.pmSampling.enabled .Values.daemonSet.dcgmExporter.enabled) }}
{{- fail "pmSampling and dcgmExporter read the node's GPUs; they need mode: daemonset" }}
{{- end }}
{{- if and .Values.gateway.existing (or .Values.gateway.enabled .Values.persistentQueue.enabled) }}
{{- fail "gateway.existing uses another release's gateways and their queue; leave gateway.enabled and persistentQueue off" }}
{{- end }}
