package web

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"sync"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/analysis/regions"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/requests"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

//go:embed page/*.html page/*.css page/*.js
var embedded embed.FS

// page cannot fail: the folder is embedded.
var page, _ = fs.Sub(embedded, "page")

// Contents are what a Viewer shows. All must be of the same files.
type Contents struct {
	Title string
	// Warnings say what the files lack.
	Warnings []string
	Measured *regions.Report
	Job      *report.Job
	Requests requests.List
	Sources  *Sources
	// IsOneTrace means that the timeline was narrowed to the Requests.
	IsOneTrace bool

	// The rest is in the words of the other commands. Describe gives a report's opening sentences, and any error that its process met.
	Describe func(*report.Report) (sentences []string, alert string)
	// Verdicts say which ranks hold the others up, and OpWarnings what a table of ops lacks.
	Verdicts   []string
	OpWarnings func([]*ops.Log, []ops.Row) []string
}

// A Viewer shows one timeline.
type Viewer struct {
	*timeline.Timeline
	report   *regions.Report
	contents Contents

	// These take a pass over the whole timeline.
	summary     func() regions.Summary
	allKernels  func() *kernelstats.Table
	kernelIndex func() *kernelIndex
	// rowFields are those that gpuspan kernels has for the whole file, and kernelFields adds the page's.
	rowFields, kernelFields func() []kernelstats.Field[kernelstats.Row]
	reports                 func() []*report.Report
	budgetRows              func() map[int]*budgetRow
	digest                  func() digest
}

// New returns a Viewer.
func New(contents Contents) *Viewer {
	if !contents.Sources.hasSites { // nothing in them can be shown
		contents.Sources = &Sources{}
	}
	v := &Viewer{Timeline: contents.Measured.Timeline, report: contents.Measured, contents: contents}
	v.summary = sync.OnceValue(func() regions.Summary { return v.report.Summary(regions.Both) })
	v.reports = sync.OnceValue(func() []*report.Report { return contents.Job.Reports(&report.Selection{}) })
	v.allKernels = sync.OnceValue(func() *kernelstats.Table { return v.kernelsOf(timeline.Everything) })
	v.kernelIndex = sync.OnceValue(func() *kernelIndex { return indexKernels(v.Timeline) })
	v.rowFields = sync.OnceValue(func() []kernelstats.Field[kernelstats.Row] { return kernelstats.FieldsFor(v.allKernels().Rows()) })
	v.kernelFields = sync.OnceValue(func() []kernelstats.Field[kernelstats.Row] { return v.kernelIndex().fields(v.rowFields()) })
	v.budgetRows = sync.OnceValue(v.makeBudgetRows)
	v.digest = sync.OnceValue(v.makeDigest)
	return v
}

// Prepare works out what the page asks for first, so that a browser can load the page meanwhile.
func (v *Viewer) Prepare() { v.digest() }

// fingerprint tells the timeline from that of other files, whatever they are called.
func (v *Viewer) fingerprint() string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Appendln(nil, v.Start, v.Duration, v.Len(), len(v.Tracks), len(v.Labels))))
}

// policy lets the page load and run nothing but its own files.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the page and the routes. It answers to loopback, to the address
// that a request came in on, and to the given host names.
func (v *Viewer) Handler(hosts ...string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/api/v1/regions", route(v.regions, "regions"))
	mux.Handle("/api/v1/overview", route(v.overview))
	mux.Handle("/api/v1/digest", route(func(*fields) (any, error) { return v.digest(), nil }))
	mux.Handle("/api/v1/timeline", route(v.window, "from", "to", "width", "tracks", "budgets", "api", "search", "row", "during", "node", "event", "region"))
	mux.Handle("/api/v1/event", route(v.event, "id"))
	mux.Handle("/api/v1/search", route(v.search, "text", "row", "within", "event", "time", "backward"))
	mux.Handle("/api/v1/calls", route(v.calls, "node", "event", "region", "api"))
	mux.Handle("/api/v1/kernels", route(v.kernels, "node", "event", "region", "name", "by", "sort", "reverse", "format", "trace"))
	mux.Handle("/api/v1/ops", route(v.ops, "steady"))
	mux.Handle("/api/v1/flame", route(v.flameGraph, "libraries"))
	mux.Handle("/api/v1/requests", route(v.listRequests, "trace"))
	mux.Handle("/api/v1/findings", route(v.findings, selectionFields...))
	mux.Handle("/api/v1/report", route(v.stepReports, selectionFields...))
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "no such route; choose from regions, overview, digest, timeline, event, search, calls, "+
			"kernels, ops, flame, requests, findings and report under /api/v1/")
	})
	files, fingerprint := http.FileServerFS(page), v.fingerprint()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			refuse(w, http.StatusMethodNotAllowed, "use GET")
			return
		}
		files.ServeHTTP(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store") // the next file comes from the same address
		if !ownHost(r, hosts) {
			refuse(w, http.StatusForbidden, "the Host header names another server; use this one's address, or give that name to --listen")
			return
		}
		w.Header().Set("Gpuspan-File", fingerprint)
		mux.ServeHTTP(w, r)
	})
}
