# daemonset  a collector on each node; the namespace must allow host paths
# attach     only the workload, attached to the DaemonSet of another release
# sidecar    a collector in the workload's pod, with no host path and no device metrics
mode: daemonset

# Built from deploy/Dockerfile. None is published, so push your own.
image:
  repository: gpuspan
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The tracing backend's OTLP/gRPC address: http:// for plain text, https:// for TLS.
backend: http://jaeger-collector:4317

# The collector, as a DaemonSet or as a sidecar.
collector:
  # Merged into its configuration: {receivers: {gpu: {cuda: {mode: sampled}}}}
  config: {}
  env: []
  # Its memory_limiter refuses spans at 768 MiB.
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 1280Mi}

daemonSet:
  # The node's folder for the probes' socket.
  socketFolder: /run/gpuspan
  # "nvidia", where NVIDIA's is not the default container runtime.
  runtimeClassName: ""
  # Names the container of each process. Without it, a pod is named only where it is its GPU's one holder.
  hostPID: false
  # Asks the kubelet which pod holds each GPU.
  podResources:
    enabled: true
    folder: /var/lib/kubelet/pod-resources
  # Reads hardware counters, with CAP_SYS_ADMIN.
  pmSampling:
    enabled: false
    # The node's folder that holds libcupti. Leave it empty if the image has one.
    cuptiFolder: ""
  # Also serves dcgm-exporter's metrics, on their own port.
  dcgmExporter:
    enabled: false
    port: 9400
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  priorityClassName: ""

# Tail sampling, between the collectors and the backend.
gateway:
  enabled: false
  # Or another release's gateways, by their Service's name: gpuspan-gateway.gpuspan.svc
  existing: ""
  replicas: 2
  slowMilliseconds: 5000
  samplePercent: 1
  decisionWait: 20s
  # An OTTL condition for the span that ends a request, where that is not a root span.
  entrySpan: IsRootSpan()
  config: {}
  env: []
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

# Keeps the backend's queue on disk: in a claim for each gateway, or without gateways in a folder of each node.
persistentQueue:
  enabled: false
  storageClassName: ""
  claimSize: 5Gi
  nodeFolder: /var/lib/gpuspan

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A Deployment of your own pod, attached. There is none without a spec.
workload:
  replicas: 1
  # The containers to attach, by name. The default is the first.
  attach: []
  spec: {}
