package cudareceiver

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.uber.org/zap"

	"github.com/gpuspan/gpuspan/internal/analysis/gpuload"
	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/owner"
	"github.com/gpuspan/gpuspan/internal/metadata"
	"github.com/gpuspan/gpuspan/internal/otlp/spans"
	"github.com/gpuspan/gpuspan/internal/otlp/workload"
	"github.com/gpuspan/gpuspan/internal/probeserver"
)

// A Receiver serves probes. One instance feeds both the traces and the metrics pipelines.
type Receiver struct {
	pipeline pipeline
	metrics  *metadata.MetricsBuilder
	server   *probeserver.Server
}

// New returns a Receiver that is not listening yet.
func New(cfg Config, metrics metadata.MetricsBuilderConfig, set receiver.Settings) (*Receiver, error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: set.ID, Transport: "unix", ReceiverCreateSettings: set,
	})
	if err != nil {
		return nil, err
	}
	r := &Receiver{
		metrics: metadata.NewMetricsBuilder(metrics, set),
		pipeline: pipeline{
			config: cfg, logger: set.Logger, telemetry: telemetry, report: report,
			outlet: newOutlet(), logOutlet: newOutlet(),
			busy:     func() { boundHeap(set.BuildInfo) },
			owners:   owner.NewResolver(owner.Config{}),
			budget:   spans.NewBudget(cfg.MaxSpansPerSecond, cfg.MaxBytesPerTrace, time.Now),
			workload: workload.NewStore(cfg.MaxSeries, time.Now),
		},
	}
	return r, telemetry.RegisterGpuProbeLagCallback(r.pipeline.lags.observe)
}

// SetTraces says where spans go. Without it none are built. Call it before Start.
func (r *Receiver) SetTraces(next consumer.Traces) { r.pipeline.traces = next }

// SetLogs says where stalls are reported, besides the collector's own log. Call it before Start.
func (r *Receiver) SetLogs(next consumer.Logs) { r.pipeline.logs = next }

// SetThrottling says who knows when a GPU was slowed. Call it before Start.
func (r *Receiver) SetThrottling(log *device.ThrottleLog) { r.pipeline.throttling = log }

// SetOwners says who knows of pods. Without it, spans have only what /proc says. Call it before Start.
func (r *Receiver) SetOwners(owners *owner.Resolver) { r.pipeline.owners = owners }

// SetHistory says where summaries get hardware counters. Call it before Start.
func (r *Receiver) SetHistory(history *gpuload.History) { r.pipeline.history = history }

// Start opens the socket.
func (r *Receiver) Start(context.Context, component.Host) error {
	cfg := r.pipeline.config
	if err := r.pipeline.startServing(); err != nil {
		return fmt.Errorf("cuda::flight_recorder::directory: %w", err)
	}
	server, err := probeserver.Start(cfg.Endpoint, cfg.Settings, &r.pipeline)
	if err != nil {
		return fmt.Errorf("cuda::endpoint: %w", err)
	}
	r.server = server
	r.pipeline.logger.Info("Listening for probes", zap.String("endpoint", cfg.Endpoint))
	return nil
}

// Shutdown emits all that probes have sent. It is safe without Start.
func (r *Receiver) Shutdown(ctx context.Context) error {
	defer r.pipeline.telemetry.Shutdown()
	server := r.server
	if server == nil {
		return nil
	}
	r.server = nil
	defer r.pipeline.saver.Wait()
	defer r.pipeline.logOutlet.close(ctx)
	defer r.pipeline.outlet.close(ctx)
	return server.Shutdown(ctx, 0)
}

// Scrape returns the workload metrics. Calls must not overlap.
func (r *Receiver) Scrape(context.Context) (pmetric.Metrics, error) {
	return r.pipeline.workload.Scrape(r.metrics), nil
}
