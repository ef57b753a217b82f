// Package otlp turns the join into the Collector's pdata: spans builds traces, shared the
// summaries of requests that launch nothing, and workload metrics. This package holds what they have in common.
package otlp
