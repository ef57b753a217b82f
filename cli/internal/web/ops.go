package web

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"

	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/arch"
)

// An opTable is that of gpuspan ops, with what the page needs for its roofline plot.
type opTable struct {
	// Rows is empty if no op has shapes.
	Rows  []map[string]any `json:"rows"`
	Notes []string         `json:"notes"`
	// Roof is nil unless all the work ran on GPUs with the same known peaks.
	Roof *roof `json:"roof"`
}

type roof struct {
	GPU string `json:"gpu"`
	// Bytes and each of the FLOPs are those of a second.
	Bytes float64            `json:"bytes"`
	FLOPs map[string]float64 `json:"flops"`
}

// roofNames has the precisions that the plot draws.
var roofNames = map[arch.Precision]string{arch.FP32: "FP32", arch.TF32: "TF32", arch.FP16: "FP16", arch.FP8: "FP8"}

func (v *Viewer) opRows(onlySteady bool) []ops.Row {
	keeps := map[*correlate.Process]ops.Keep{}
	for _, r := range v.reports() {
		if onlySteady {
			keeps[r.Process] = r.Keeps((*steps.Step).Usual)
		}
	}
	var table ops.Table
	for _, log := range v.contents.Sources.logs {
		table.Add(log, keeps[log.Process])
	}
	return table.Rows()
}

func (v *Viewer) opTable(onlySteady bool) opTable {
	table := opTable{Rows: []map[string]any{}, Notes: v.contents.Sources.notes()}
	if !v.contents.Sources.hasSites {
		return table
	}
	rows := v.opRows(onlySteady)
	if !slices.ContainsFunc(rows, func(r ops.Row) bool { return r.Inputs != nil }) {
		return table
	}
	table.Roof, table.Notes = v.roof(), append(table.Notes, v.contents.OpWarnings(v.contents.Sources.logs, rows)...)
	for i := range rows {
		values := map[string]any{}
		for _, field := range ops.Fields {
			values[field.Name] = field.Value(&rows[i])
		}
		table.Rows = append(table.Rows, values)
	}
	return table
}

func (v *Viewer) roof() *roof {
	var name string
	var all []arch.Peaks
	for _, track := range v.Tracks {
		if track.Kind == timeline.Stream {
			device := track.Process.Devices[track.Device]
			name, all = device.Name, append(all, arch.PeaksOf(device))
		}
	}
	if all = slices.Compact(all); len(all) != 1 || all[0].Bytes == 0 {
		return nil
	}
	found := &roof{GPU: name, Bytes: all[0].Bytes, FLOPs: map[string]float64{}}
	for precision, name := range roofNames {
		if peak := all[0].FLOPs[precision]; peak > 0 {
			found.FLOPs[name] = peak
		}
	}
	if len(found.FLOPs) == 0 {
		return nil
	}
	return found
}

func (v *Viewer) ops(f *fields) (any, error) {
	onlySteady := f.flag("steady")
	if f.err != nil {
		return nil, f.err
	}
	return v.opTable(onlySteady), nil
}
