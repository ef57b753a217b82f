package ops

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// Fields are the columns of JSON and CSV. Their names are public, and a new one goes last.
var Fields = []kernelstats.Field[Row]{
	{Name: "op", Value: func(r *Row) any { return measure.UnlessZero(r.Op).OrNil() }},
	{Name: "input_shapes", Value: func(r *Row) any {
		if r.Inputs == nil {
			return nil
		}
		return r.Inputs.Shapes()
	}},
	{Name: "dtype", Value: func(r *Row) any { return measure.UnlessZero(r.Type).OrNil() }},
	{Name: "occurrences", Value: func(r *Row) any { return r.Occurrences }},
	{Name: "gpu_us", Value: func(r *Row) any { return r.GPUTime().OrNil() }},
	{Name: "host_us", Value: func(r *Row) any { return r.Host.OrNil() }},
	{Name: "flops", Value: func(r *Row) any { return r.FLOPs.OrNil() }},
	{Name: "bytes", Value: func(r *Row) any { return r.Bytes.OrNil() }},
	{Name: "tflops", Value: func(r *Row) any { return rounded(r.TeraFLOPs()) }},
	{Name: "roofline_percent", Value: func(r *Row) any { return rounded(r.RooflinePercent()) }},
	{Name: "module", Value: func(r *Row) any { return measure.UnlessZero(r.Module).OrNil() }},
	{Name: "source", Value: func(r *Row) any {
		if r.Source == nil {
			return nil
		}
		return r.Source.Place()
	}},
	{Name: "function", Value: func(r *Row) any {
		if r.Source == nil {
			return nil
		}
		return r.Source.Function
	}},
	{Name: "sources", Value: func(r *Row) any { return measure.KnownIf(r.Sources, r.Sources > 0).OrNil() }},
	{Name: "gigabytes_per_second", Value: func(r *Row) any { return rounded(r.Gigabytes()) }},
	{Name: "roofline_limit", Value: func(r *Row) any { return r.Limit().OrNil() }},
	{Name: "inferred_occurrences", Value: func(r *Row) any { return r.Inferred }},
}

// GPUTime is GPU, unless no kernel's time is known.
func (r *Row) GPUTime() measure.Maybe[measure.Duration] {
	return measure.KnownIf(r.GPU, r.GPU > 0 || r.timed > 0)
}

// rounded keeps six significant digits.
func rounded(m measure.Maybe[float64]) any {
	if !m.Known {
		return nil
	}
	scale := math.Pow10(5 - int(math.Floor(math.Log10(m.Value))))
	return math.Round(m.Value*scale) / scale
}
