package web

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

// regions has the request and reply of Adaptyst's nvgpu module.
func (v *Viewer) regions(f *fields) (any, error) {
	if f.Get("regions") == "" {
		return nil, errors.New("regions: give this field any text but the empty one, as in regions=all")
	}
	if !v.report.HasCalls() {
		return nil, absent("this file has no CUDA API data")
	}
	return v.summary(), nil
}

func (v *Viewer) calls(f *fields) (any, error) {
	chosen, api := f.regions(v.report), f.api()
	if chosen == nil {
		f.fail("node, event, region", errors.New("give one of these"))
	}
	if f.err != nil {
		return nil, f.err
	}
	return v.report.Calls(chosen, api), nil
}

func (v *Viewer) kernelsOf(s timeline.Selection) *kernelstats.Table {
	var table kernelstats.Table
	v.ReplayWork(s, table.ObserveWithin)
	return &table
}

func (v *Viewer) kernels(f *fields) (any, error) {
	chosen, by, format := f.regions(v.report), choice(f, "by", kernelstats.Groupings...), choice(f, "format", "json", "csv")
	order, err := kernelstats.OrderBy(cmp.Or(f.Get("sort"), "total_us"))
	if err != nil {
		f.fail("sort", err)
	}
	order.Reversed = f.flag("reverse")
	if f.err != nil {
		return nil, f.err
	}
	var table *kernelstats.Table
	switch {
	case f.Has("trace") && chosen != nil:
		return nil, errors.New("trace: give either this or one of node, event and region")
	case f.Has("trace"):
		trace, err := v.trace(f)
		if err != nil {
			return nil, err
		}
		table = v.kernelsOfTrace(trace)
	case chosen == nil:
		table = v.allKernels()
	case f.Has("region"):
		table = v.kernelsOf(v.WithCaptured(v.Select(chosen)))
	default:
		table = v.kernelsOf(v.Select(chosen))
	}
	text := strings.ToLower(f.Get("name"))
	rows := kernelstats.Merge(slices.DeleteFunc(table.Rows(), func(r kernelstats.Row) bool {
		return !strings.Contains(strings.ToLower(r.Kernel.Value), text) && !strings.Contains(strings.ToLower(r.Op.Value), text)
	}), by)
	order.Sort(rows)
	if format == "csv" {
		return document{"text/csv; charset=utf-8", func(w io.Writer) error { return kernelstats.WriteCSV(w, v.rowFields(), rows) }}, nil
	}
	return document{"application/json", func(w io.Writer) error { return kernelstats.WriteJSON(w, v.kernelFields(), rows) }}, nil
}
