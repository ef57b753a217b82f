package workload

import (
	"math/bits"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// bounds are the buckets' upper ends in nanoseconds, from back-to-back kernels to a stall.
var bounds = [...]int64{2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6, 2e6, 5e6, 1e7, 2e7, 5e7, 1e8, 2e8, 5e8, 1e9, 1e10}

// firstBucket is the first that can hold a value of so many bits, which spares each value most of a search.
var firstBucket = func() (first [65]uint8) {
	for length := 1; length < 64; length++ {
		i, _ := slices.BinarySearch(bounds[:], 1<<(length-1))
		first[length] = uint8(i)
	}
	return first
}()

type exemplar struct {
	value, time int64
	context     *correlate.Context
}

type bucket struct {
	count    uint64
	exemplar exemplar // the latest from a sampled trace, since the last scrape
}

type histogram struct {
	buckets [len(bounds) + 1]bucket
	sum     float64 // nanoseconds
}

func (h *histogram) observe(ns int64) *bucket {
	i := int(firstBucket[bits.Len64(uint64(ns))])
	for i < len(bounds) && ns > bounds[i] {
		i++
	}
	h.sum += float64(ns)
	h.buckets[i].count++
	return &h.buckets[i]
}

// merge adds other, whose exemplars' times need wallOffset to be Unix times.
func (h *histogram) merge(other *histogram, wallOffset func(int64) int64) {
	h.sum += other.sum
	for i, b := range &other.buckets {
		h.buckets[i].count += b.count
		if b.exemplar.context != nil {
			b.exemplar.time += wallOffset(b.exemplar.time)
			h.buckets[i].exemplar = b.exemplar
		}
	}
}

// emit adds the histogram as a metric unless it is empty, and uses up its exemplars.
func (h *histogram) emit(to pmetric.MetricSlice, name, description string, start, now pcommon.Timestamp) {
	point := pmetric.NewHistogramDataPoint()
	for i := range h.buckets {
		b := &h.buckets[i]
		point.SetCount(point.Count() + b.count)
		point.BucketCounts().Append(b.count)
		if b.exemplar.context != nil {
			e := point.Exemplars().AppendEmpty()
			e.SetDoubleValue(seconds(b.exemplar.value))
			e.SetTimestamp(pcommon.Timestamp(b.exemplar.time))
			e.SetTraceID(b.exemplar.context.TraceID)
			e.SetSpanID(b.exemplar.context.SpanID)
			b.exemplar = exemplar{}
		}
	}
	if point.Count() == 0 {
		return
	}
	for _, bound := range bounds {
		point.ExplicitBounds().Append(seconds(bound))
	}
	point.SetSum(h.sum / 1e9)
	point.SetStartTimestamp(start)
	point.SetTimestamp(now)

	metric := to.AppendEmpty()
	metric.SetName(name)
	metric.SetDescription(description)
	metric.SetUnit("s")
	metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	point.MoveTo(metric.Histogram().DataPoints().AppendEmpty())
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
