package spans

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/otlp"
)

// usualAttributes is how many a kind of span has, as a rule. Room for more would be much of a span's cost.
func usualAttributes(kind string) int {
	switch kind {
	case "call", "range":
		return 3
	case "kernel":
		return 16
	case "summary":
		return 40
	}
	return 10
}

// setTimes takes Unix times.
func setTimes(span ptrace.Span, when activity.Interval) {
	span.SetStartTimestamp(pcommon.Timestamp(when.Start))
	span.SetEndTimestamp(pcommon.Timestamp(when.End))
}

func fail(span ptrace.Span, errorName string) {
	span.Attributes().PutStr("error.type", errorName)
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(errorName)
}

func describeRange(to pcommon.Map, r *correlate.Range, partial bool) {
	kind := "region"
	if r.Op {
		kind = "op"
	}
	to.PutStr("gpu.range.kind", kind)
	to.PutInt("thread.id", int64(r.Thread))
	if r.Domain != "" {
		to.PutStr("gpu.range.domain", activity.Cut(r.Domain, activity.MaxName))
	}
	otlp.PutTrue(to, "gpu.range.partial", partial)
	otlp.PutTrue(to, "gpu.range.unfinished", r.Unfinished)
}

func describeCall(span ptrace.Span, c *activity.Call) {
	to := span.Attributes()
	to.PutInt("thread.id", int64(c.Thread))
	if c.Correlation != 0 {
		to.PutInt("gpu.correlation.id", int64(c.Correlation))
	}
	otlp.PutTrue(to, "gpu.profiled", c.Profiled)
	describeSite(to, c.Site)
	if c.Failed() {
		otlp.PutTrue(to, "gpu.error.deferred", c.ReportsFault())
		if c.Nested { // the runtime meets and handles errors of the driver as a matter of course
			to.PutStr("error.type", c.ErrorName())
		} else {
			fail(span, c.ErrorName())
		}
	}
}

func describeSite(to pcommon.Map, site *activity.Site) {
	if site == nil {
		return
	}
	otlp.PutSource(to, site.Source)
	if site.Module != "" {
		to.PutStr("gpu.module.path", activity.Cut(site.Module, activity.MaxName))
	}
}

func workName(w *activity.Work) string {
	switch {
	case w.Kind == activity.KindKernel:
		return w.Shape.Kernel.Short
	case w.Kind == activity.KindMemcpy && w.Direction != activity.DirectionUnknown:
		return "memcpy " + w.Direction.String()
	case w.Kind == activity.KindInterval:
		return "gpu interval"
	}
	return w.Kind.String()
}

func putDevice(to pcommon.Map, p *correlate.Process, id uint32) {
	if uuid := p.Devices[id].UUID; uuid != "" {
		to.PutStr("hw.id", uuid)
	}
}

func describeWork(to pcommon.Map, w *correlate.Work, op *correlate.Range, p *correlate.Process, kernels *kernelDescriptions) {
	putDevice(to, p, w.Device)
	to.PutInt("gpu.stream.id", int64(w.Stream))
	if w.Correlation != 0 {
		to.PutInt("gpu.correlation.id", int64(w.Correlation))
	}
	if delay, known := w.LaunchDelay(); known {
		to.PutInt("gpu.launch.delay_ns", delay)
	}
	if w.Untimed {
		to.PutStr("gpu.timing", "unknown")
	} else if w.Stamps != nil {
		to.PutStr("gpu.timing", "stamps")
	}
	if op != nil {
		to.PutStr("gpu.op.name", activity.Cut(op.Name, activity.MaxName))
	}
	switch w.Kind {
	case activity.KindKernel:
		describeKernel(to, w.Shape, p.Devices[w.Device], kernels.of(w.Shape.Kernel))
		describeCounters(to, w.Counters)
	case activity.KindMemcpy:
		describeCopy(to, &w.Work)
	case activity.KindMemset:
		otlp.PutPositive(to, "gpu.memset.bytes", int64(w.Bytes))
	case activity.KindGraph:
		to.PutInt("gpu.graph.id", int64(w.Node))
		otlp.PutTrue(to, "gpu.graph.twin", w.Twin)
	case activity.KindInterval:
		to.PutInt("gpu.interval.launches", int64(w.Launches))
	}
}

func putNames(to pcommon.Map, key string, names []string) {
	if len(names) == 0 {
		return
	}
	values := to.PutEmptySlice(key)
	values.EnsureCapacity(len(names))
	for _, name := range names {
		values.AppendEmpty().SetStr(name)
	}
}

func describeCopy(to pcommon.Map, w *activity.Work) {
	otlp.PutPositive(to, "gpu.memcpy.bytes", int64(w.Bytes))
	if w.Direction != activity.DirectionUnknown {
		to.PutStr("gpu.memcpy.direction", w.Direction.String())
	}
	if w.Source != activity.MemoryUnknown {
		to.PutStr("gpu.memcpy.source", w.Source.String())
	}
	if w.Destination != activity.MemoryUnknown {
		to.PutStr("gpu.memcpy.destination", w.Destination.String())
	}
}

func putDimensions(to pcommon.Map, key string, xyz [3]uint32) {
	if xyz == [3]uint32{} {
		return
	}
	values := to.PutEmptySlice(key)
	values.EnsureCapacity(len(xyz))
	for _, n := range xyz {
		values.AppendEmpty().SetInt(int64(n))
	}
}
