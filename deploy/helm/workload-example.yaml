# Values that attach a stock image, with the workers that it spawns.
#
#   helm install server deploy/helm/gpuspan --values deploy/helm/workload-example.yaml --set mode=sidecar ...

workload:
  spec:
    containers:
      - name: server
        image: vllm/vllm-openai:v0.11.0
        command: [vllm, serve, Qwen/Qwen3-0.6B]
        env:
          - {name: OTEL_SERVICE_NAME, value: server}
        resources:
          limits: {nvidia.com/gpu: 1}
