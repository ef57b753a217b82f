// Package pipeline measures what the collector spends on each record of a stream:
//
//	go test ./bench/pipeline -run '^$' -bench . -cpu 1
//
// Each mix of records goes through four stages, each of which includes those before it:
// decode, join, aggregate (workload metrics and every summary), and collector (detail
// spans and shared summaries too, at their default limits). It does so at two sizes, half
// a million records and five million. Time is the process's CPU time, the garbage
// collector's included. Memory is the live heap just before the stream ends.
package pipeline
