package commands

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/cli/internal/web"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
)

func readViewer(cmd *cobra.Command, files []string, only traceFlag) (*web.Viewer, error) {
	trace, err := only.find(cmd, files)
	if err != nil {
		return nil, err
	}
	sayIfShared(cmd, trace)
	var job report.Job
	var sources web.Sources
	ranked, served := newRankFinder(files), newRequestFinder(files)
	observers := []func(*correlate.Process) correlate.Observer{job.Observe, ranked.Observe, narrowed(trace, sources.Observe)}
	if trace == nil {
		observers = append(observers, served.Observe)
	}
	measured, warnings, err := buildTimeline(cmd, files, true, trace, nil, observers)
	if err != nil {
		return nil, err
	}
	contents := web.Contents{
		Measured: measured, Job: &job, Sources: &sources, IsOneTrace: trace != nil,
		Describe: describeReport, Verdicts: ranked.verdicts(), OpWarnings: opsWarnings,
	}
	contents.Title, contents.Warnings = withoutFolders(files, warnings)
	if trace == nil {
		contents.Requests, err = served.finish()
	} else {
		contents.Title, contents.Requests = fmt.Sprintf("%s, trace %x", contents.Title, trace.ID), trace.Requests
		contents.Warnings = append(contents.Warnings,
			"the timeline and the tables hold only one trace's work, but the report and the findings are about the whole recording")
	}
	if err != nil {
		return nil, err
	}
	return web.New(contents), nil
}

// withoutFolders names some files, and rewrites the warnings about them. A page may be passed on, so it does not say where they were.
func withoutFolders(files, warnings []string) (title string, rewritten []string) {
	names, rewritten := make([]string, len(files)), slices.Clone(warnings)
	for i, path := range files {
		names[i] = filepath.Base(path)
		for j, warning := range rewritten {
			if rest, found := strings.CutPrefix(warning, strings.TrimSuffix(path, "/")); found {
				rewritten[j] = names[i] + rest
			}
		}
	}
	return strings.Join(names, ", "), rewritten
}

// describeReport gives the headline of gpuspan report, and then what it says of the steps, the estimate, the arithmetic and tracing.
// The alert is what it says of running out of memory.
func describeReport(r *report.Report) (sentences []string, alert string) {
	sentences = []string{headline(r)}
	if len(r.Steps) > 0 {
		sentences = append(sentences, describeSteps(r))
	}
	if e := r.Estimate(); e != nil {
		sentences = append(sentences, describeEstimate(r, e))
	}
	if r.Arithmetic != nil {
		sentences = append(sentences, describeArithmetic(r.Arithmetic))
	}
	if tracing := r.Tracing(); tracing.Known {
		sentences = append(sentences, describeTracing(tracing.Value))
	}
	var shortage screen
	shortage.outOfMemory(r)
	return sentences, strings.TrimSpace(shortage.String())
}
