# The collector, the CLI and the probe, from the release's files. In the checkout's root:
#
#   make -C packaging root ARCH=amd64
#   docker build --file deploy/Dockerfile --tag gpuspan:0.1.0 build/dist
#
# The base needs glibc, for NVIDIA's libraries, and cp, for the chart's init container.
# PM sampling needs libcupti too, which NVIDIA's CUDA "devel" images have.
ARG BASE=debian:13-slim

FROM alpine:3.22 AS certificates

FROM ${BASE}
ARG TARGETARCH
# For an https:// backend.
COPY --from=certificates /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY ${TARGETARCH}/root/ /usr/local/
USER 65532:65532
ENV GPUSPAN_LISTEN=0.0.0.0 GPUSPAN_PROMETHEUS=0.0.0.0:9464
EXPOSE 4317 4318 8888 9464
ENTRYPOINT ["otelcol-gpu"]
CMD ["--config", "/usr/local/share/gpuspan/collector.yaml"]
