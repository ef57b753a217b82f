package gpureceiver

import (
	"context"
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/gpuspan/gpuspan/internal/analysis/gpuload"
	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/owner"
	"github.com/gpuspan/gpuspan/receiver/cudareceiver"
	"github.com/gpuspan/gpuspan/receiver/dcgmexporter"
	"github.com/gpuspan/gpuspan/receiver/devicescraper"
)

// gpuReceiver serves every pipeline of one configuration. The Collector starts and
// stops it once for each signal, and only the first call of each counts.
type gpuReceiver struct {
	cfg    *Config
	set    receiver.Settings
	owners *owner.Resolver
	cuda   *cudareceiver.Receiver
	// history passes PM samples to the summaries. It is nil unless there are both.
	history *gpuload.History
	// throttling passes the device scraper's readings to the summaries.
	throttling *device.ThrottleLog

	// Each is nil without its pipeline.
	nextMetrics consumer.Metrics
	nextLogs    consumer.Logs
	controller  receiver.Metrics

	startOnce, shutdownOnce sync.Once
	started                 bool
}

func newReceiver(cfg *Config, set receiver.Settings) (*gpuReceiver, error) {
	owners := owner.NewResolver(cfg.Kubelet)
	cuda, err := cudareceiver.New(cfg.CUDA, cfg.MetricsBuilderConfig, set)
	if err != nil {
		return nil, err
	}
	cuda.SetOwners(owners)
	throttling := &device.ThrottleLog{}
	cuda.SetThrottling(throttling)
	return &gpuReceiver{cfg: cfg, set: set, owners: owners, cuda: cuda, throttling: throttling}, nil
}

func (r *gpuReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.startOnce.Do(func() {
		err = r.cuda.Start(ctx, host)
		if err == nil && (r.nextMetrics != nil || r.nextLogs != nil || r.history != nil) {
			err = r.startScraping(ctx, host)
		}
		r.started = err == nil
		if r.set.BuildInfo.Command == "otelcol-gpu" { // a user's own collector is theirs to tune
			releaseStartupPages()
		}
	})
	return err
}

func (r *gpuReceiver) startScraping(ctx context.Context, host component.Host) error {
	devices, err := r.newDeviceScraper()
	if err != nil {
		return err
	}
	scrapers := []scraperhelper.ControllerOption{scraperhelper.AddMetricsScraper(component.MustNewType("device"), devices)}
	if r.wantsWorkloads() {
		workloads, err := scraper.NewMetrics(r.cuda.Scrape)
		if err != nil {
			return err
		}
		scrapers = append(scrapers, scraperhelper.AddMetricsScraper(component.MustNewType("cuda"), workloads))
	}
	next := r.nextMetrics
	if next == nil { // Xids come with the readings, and scrapes keep PM sampling on, so the other pipelines need them too
		if next, err = consumer.NewMetrics(func(context.Context, pmetric.Metrics) error { return nil }); err != nil {
			return err
		}
	}
	controller, err := scraperhelper.NewMetricsController(&r.cfg.ControllerConfig, r.set, next, scrapers...)
	if err != nil {
		return err
	}
	r.controller = controller
	return controller.Start(ctx, host)
}

func (r *gpuReceiver) newDeviceScraper() (_ *devicescraper.Scraper, err error) {
	options := devicescraper.Options{Owners: r.owners, Metrics: r.cfg.MetricsBuilderConfig, ReleaseFile: r.cfg.releaseFile()}
	request := device.Request{Interval: r.cfg.ControllerConfig.CollectionInterval}
	if r.cfg.DCGMExporter != nil {
		if options.Exporter, err = dcgmexporter.New(*r.cfg.DCGMExporter, r.set.Logger); err != nil {
			return nil, err
		}
		request.Fields = options.Exporter.Fields()
	}
	options.Sources, options.Logs = r.newSources(request), r.nextLogs
	options.Throttling = r.throttling
	return devicescraper.New(options, r.set)
}

func (r *gpuReceiver) wantsWorkloads() bool {
	return r.nextMetrics != nil && (r.cfg.DCGMExporter == nil || !r.cfg.DCGMExporter.Only)
}

func (r *gpuReceiver) Shutdown(ctx context.Context) (err error) {
	r.shutdownOnce.Do(func() {
		forgetReceiver(r.cfg)
		defer r.owners.Close()
		err = r.cuda.Shutdown(ctx)
		if r.controller == nil {
			return
		}
		err = errors.Join(err, r.controller.Shutdown(ctx))
		if r.started && r.wantsWorkloads() {
			err = errors.Join(err, r.deliverLastWorkloads(ctx))
		}
	})
	return err
}

// deliverLastWorkloads sends what was counted since the last scrape, which for a
// short program is everything.
func (r *gpuReceiver) deliverLastWorkloads(ctx context.Context) error {
	metrics, err := r.cuda.Scrape(ctx)
	if err != nil || metrics.DataPointCount() == 0 {
		return err
	}
	return r.nextMetrics.ConsumeMetrics(ctx, metrics)
}
