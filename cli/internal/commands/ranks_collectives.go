package commands

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/gpuspan/gpuspan/internal/analysis/ranks"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

const maxCollectiveRows = 30

func collectiveTable(all []ranks.Collectives, out io.Writer) string {
	if len(all) == 0 {
		return "No collectives were timed.\n"
	}
	columns := []terminal.Column{
		{Heading: "OPERATION", Name: true}, {Heading: "RANKS", Name: true}, {Heading: "SIZE"}, {Heading: "KERNELS", Optional: 2}, {Heading: "TIME"},
		{Heading: "WAITED"}, {Heading: "FOR RANK", Optional: 1}, {Heading: "TRANSFER", Optional: 3}, {Heading: "BUS BANDWIDTH"},
	}
	shown := all[:min(len(all), maxCollectiveRows)]
	for _, c := range shown {
		_, group, _ := strings.Cut(ranks.List(c.Ranks), " ")
		for i, cell := range []string{
			c.Operation, group, orDash(c.Bytes, func(n uint64) string { return terminal.Bytes(int64(n)) }), strconv.Itoa(c.Kernels), rankTime(&c.Time),
			rankTime(c.Waited), orDash(c.WaitedFor, strconv.Itoa), rankTime(c.Transfer), orDash(c.BusBandwidth, bandwidth),
		} {
			columns[i].Cells = append(columns[i].Cells, cell)
		}
	}
	table := terminal.Table(columns, terminal.Width(out))
	if more := len(all) - len(shown); more > 0 {
		table += fmt.Sprintf("%s with less time; --format json has all.\n", terminal.Count(int64(more), "more row"))
	}
	return table
}

// bandwidth is in decimal units, as links are rated.
func bandwidth(bytesPerSecond float64) string {
	switch {
	case bytesPerSecond < 1e6:
		return fmt.Sprintf("%.1f kB/s", bytesPerSecond/1e3)
	case bytesPerSecond < 1e9:
		return fmt.Sprintf("%.1f MB/s", bytesPerSecond/1e6)
	}
	return fmt.Sprintf("%.1f GB/s", bytesPerSecond/1e9)
}
