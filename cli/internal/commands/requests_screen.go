package commands

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/analysis/requests"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// requestTable lists the slowest requests, or all if the limit is 0.
func requestTable(all requests.List, limit, width int) string {
	if len(all) == 0 {
		return ""
	}
	shown := all[:min(len(all), cmp.Or(limit, len(all)))]
	first := slices.MinFunc(all, func(a, b *requests.Request) int { return cmp.Compare(a.Start, b.Start) })
	cells := func(cell func(*requests.Request) string) []string {
		return cellsOf(shown, func(r **requests.Request) string { return cell(*r) })
	}
	digits := distinctDigits(all)
	columns := []terminal.Column{
		{Heading: "TRACE", Left: true, Cells: cells(func(r *requests.Request) string { return r.TraceText()[:digits] })},
		{Heading: "REQUEST", Name: true, Enough: 16, Cells: cells(func(r *requests.Request) string { return r.Name })},
		{Heading: "AT", Optional: 3, Cells: cells(func(r *requests.Request) string { return fmt.Sprintf("%.2f s", float64(r.Start-first.Start)/1e9) })},
		{Heading: "TIME", Cells: cells(func(r *requests.Request) string { return detailMark(r) + terminal.Duration(r.Length()) })},
		{Heading: "GPU BUSY", Optional: 1, Cells: cells(func(r *requests.Request) string { return showMaybe(r.Busy, terminal.Duration) })},
		{Heading: "GPU TIME", Optional: 1, Cells: cells(func(r *requests.Request) string { return showMaybe(r.Device, terminal.Duration) })},
		{Heading: "IN KERNELS", Optional: 1, Cells: cells(func(r *requests.Request) string { return showMaybe(r.EstimatedTime(), showEstimate) })},
		{Heading: "SHARE", Optional: 1, Cells: cells(func(r *requests.Request) string {
			return showMaybe(measure.KnownIf(r.Share.Time, r.Share.Count > 0), terminal.Duration)
		})},
		{Heading: "LARGEST PARTS", Left: true, Cells: cells(largestRequestParts)},
		{Heading: "TOP KERNEL", Name: true, Enough: 20, Optional: 4, Cells: cells(func(r *requests.Request) string {
			if len(r.Kernels) == 0 {
				return unknownCell
			}
			return lastName(r.Kernels[0].Name)
		})},
		{Heading: "FINDING", Left: true, Optional: 2, Cells: cells(func(r *requests.Request) string {
			if len(r.Findings) == 0 {
				return unknownCell
			}
			return r.Findings[0].ID
		})},
	}
	columns = slices.DeleteFunc(columns, func(c terminal.Column) bool {
		return (c.Optional > 0 || shown[0].Device.Known) && !anyKnown(c.Cells)
	})

	var s screen
	s.WriteString(terminal.Table(columns, width))
	if len(shown) < len(all) {
		fmt.Fprintf(&s, "%d of %d rows; --limit 0 shows all\n", len(shown), len(all))
	}
	s.paragraph("", fmt.Sprintf("%s, with a median of %s. --trace ID shows one in full.",
		terminal.Count(int64(len(all)), "request"), terminal.Duration(all[len(all)/2].Length())))
	for _, note := range requestNotes(shown) {
		s.paragraph("Note: ", note)
	}
	return s.String()
}

func detailMark(r *requests.Request) string {
	if r.Detailed {
		return "*"
	}
	return ""
}

func showEstimate(ns int64) string { return "~" + terminal.Duration(ns) }

// lastName leaves out a kernel's namespaces.
func lastName(name string) string { return name[strings.LastIndex(name, ":")+1:] }

// distinctDigits is how many digits of their ids tell some requests' traces apart.
func distinctDigits(all requests.List) int {
	ids := cellsOf(all, func(r **requests.Request) string { return (*r).TraceText() })
	slices.Sort(ids)
	ids = slices.Compact(ids)
	digits := 8
	for i := 1; i < len(ids); i++ {
		for ids[i][:digits] == ids[i-1][:digits] {
			digits++
		}
	}
	return digits
}

type requestPart struct {
	measure.Part
	time int64
}

// requestParts returns the parts of a request's budget that have any time, the largest first.
func requestParts(r *requests.Request) (parts []requestPart) {
	for part, time := range r.Budget.Value.Parts {
		if time > 0 {
			parts = append(parts, requestPart{part, time})
		}
	}
	slices.SortStableFunc(parts, func(a, b requestPart) int { return cmp.Compare(b.time, a.time) })
	return parts
}

func largestRequestParts(r *requests.Request) string {
	parts := requestParts(r)
	texts := cellsOf(parts[:min(len(parts), 2)], func(p *requestPart) string { return p.String() + " " + terminal.Percent(p.time, r.Length()) })
	return cmp.Or(strings.Join(texts, ", "), unknownCell)
}

// requestNotes say what the numbers of some requests leave out.
func requestNotes(shown requests.List) (notes []string) {
	add := func(applies func(*requests.Request) bool, note string) {
		if slices.ContainsFunc(shown, applies) {
			notes = append(notes, note)
		}
	}
	add(func(r *requests.Request) bool { return r.Shared && r.Budget.Known && r.Share.Count == 0 },
		"A batching server's work is for all its open requests, and compute holds all of it. "+
			"To tell other requests' work apart, link each step to its requests with gpuspan.step.")
	add(func(r *requests.Request) bool { return r.Processes > 1 }, "Of several GPU processes, the numbers are those of the one with the most compute.")
	add(func(r *requests.Request) bool { return r.Incomplete }, "Some work is missing from the records or has no true times, so GPU times may be too low.")
	add(func(r *requests.Request) bool { return r.Detailed }, "* marks a request in which every launch was timed, which slowed it.")
	add(func(r *requests.Request) bool { return r.Device.Known }, "GPU time is from the first launch to the last, gaps included.")
	add(func(r *requests.Request) bool { return r.Estimated }, "~ marks an estimate from a sample of the launches.")
	add(func(r *requests.Request) bool { return r.Untimed > 0 }, "Estimates leave out the kernels that were never timed, such as collectives.")
	add(func(r *requests.Request) bool { return r.Processes > 0 && !r.Budget.Known },
		"A request has no budget if it was traced in the mode light or sampled, or if its records came out of order.")
	add(func(r *requests.Request) bool { return r.Processes == 0 },
		"A request has no numbers if it met no GPU process, or if the recording does not wholly cover it.")
	return notes
}

// requestScreens shows some requests in full, each beside a usual one of all.
func requestScreens(chosen, all requests.List) string {
	screens := make([]string, len(chosen))
	for i, r := range chosen {
		screens[i] = requestScreen(r, all)
	}
	return strings.Join(screens, strings.Repeat("-", screenWidth)+"\n")
}

// medianLike returns the median of the requests that have another's name and a budget. It is nil if that says nothing new.
func medianLike(r *requests.Request, all requests.List) *requests.Request {
	alike := slices.DeleteFunc(slices.Clone(all), func(other *requests.Request) bool { return other.Name != r.Name || !other.Budget.Known })
	if len(alike) < 3 || alike[len(alike)/2] == r {
		return nil
	}
	return alike[len(alike)/2]
}

// openBeside counts the requests of other traces that the same GPU process had during one.
func openBeside(r *requests.Request, all requests.List) int64 {
	traces := map[[16]byte]bool{}
	for _, other := range all {
		if other.TraceID != r.TraceID && other.Processes > 0 && other.PID == r.PID && other.Intersect(r.Interval).Length() > 0 {
			traces[other.TraceID] = true
		}
	}
	return int64(len(traces))
}

func requestScreen(r *requests.Request, all requests.List) string {
	var s screen
	median := medianLike(r, all)
	headline := fmt.Sprintf("%s took %s", subject(cmp.Or(r.Name, "A request")), detailMark(r)+terminal.Duration(r.Length()))
	if bound := r.Budget.Value.Bound(); r.Budget.Known && bound != measure.PartUnknown {
		headline += ", bound by " + bound.String()
	}
	if others := openBeside(r, all); others > 0 {
		headline += ", beside " + terminal.Count(others, "other request")
	}
	s.paragraph("", headline+".")
	s.paragraph("", fmt.Sprintf("Trace %s, span %s.", r.TraceText(), r.SpanText()))
	if median != nil {
		s.paragraph("", fmt.Sprintf("The median request of that name took %s, beside %s.",
			terminal.Duration(median.Length()), terminal.Count(openBeside(median, all), "other")))
	}
	if r.Device.Known {
		text := "Its GPU time is " + terminal.Duration(r.Device.Value)
		if kernels := r.EstimatedTime(); kernels.Known {
			text += ", with " + showEstimate(kernels.Value) + " in kernels"
		}
		s.paragraph("", text+".")
	}
	if r.Share.Count > 0 {
		s.paragraph("", fmt.Sprintf("Its share of %s is %s of GPU time.", terminal.Count(r.Share.Count, "step"), terminal.Duration(r.Share.Time)))
	}
	if r.Budget.Known {
		s.WriteString("\n" + requestBudget(r, median))
	}
	if len(r.Kernels) > 0 {
		heading, mark := "TOP KERNELS", ""
		if r.Estimated {
			mark = "~"
		}
		if r.Shared {
			heading += fmt.Sprintf(", of all that pid %d ran meanwhile", r.PID)
		}
		s.WriteString("\n" + terminal.Table([]terminal.Column{
			{Heading: heading, Name: true, Cells: cellsOf(r.Kernels, func(k *measure.KernelTotal) string { return k.Name })},
			{Heading: "COUNT", Cells: cellsOf(r.Kernels, func(k *measure.KernelTotal) string { return showNumber(k.Count) })},
			{Heading: "TIME", Cells: cellsOf(r.Kernels, func(k *measure.KernelTotal) string { return mark + terminal.Duration(k.Time) })},
		}, screenWidth))
	}
	if len(r.Findings) > 0 {
		s.WriteString("\n" + findingList(r.Findings, screenWidth))
	}
	for _, note := range requestNotes(requests.List{r}) {
		s.paragraph("Note: ", note)
	}
	return s.String()
}

func requestBudget(r, median *requests.Request) string {
	parts := requestParts(r)
	columns := []terminal.Column{
		{Heading: "BUDGET", Left: true, Cells: cellsOf(parts, func(p *requestPart) string { return p.String() })},
		{Heading: "TIME", Cells: cellsOf(parts, func(p *requestPart) string { return terminal.Duration(p.time) })},
		{Heading: "%", Cells: cellsOf(parts, func(p *requestPart) string { return terminal.Percent(p.time, r.Length()) })},
	}
	if median != nil {
		usual := maps.Collect(median.Budget.Value.Parts)
		columns = append(columns, terminal.Column{Heading: "IN THE MEDIAN", Cells: cellsOf(parts, func(p *requestPart) string {
			time, known := usual[p.Part]
			return showMaybe(measure.KnownIf(time, known), terminal.Duration)
		})})
	}
	return terminal.Table(columns, screenWidth)
}
