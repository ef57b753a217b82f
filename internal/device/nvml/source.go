//go:build linux && cgo

package nvml

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/lane"
	"github.com/gpuspan/gpuspan/internal/device/xid"
)

// reopenAfter is how often NVML is opened afresh while a GPU is lost. Only then does it look for GPUs.
var reopenAfter = time.Minute

var errNoAnswer = errors.New("NVML has not answered; if this lasts, look for Xid errors in dmesg")

// Source reads every GPU that NVML lists. It is not safe for concurrent use.
type Source struct {
	log     *zap.Logger
	request device.Request
	queries []query
	xids    xid.Queue
	said    sync.Map
	// expected are the GPUs of the last Read. One that the driver no longer lists is lost.
	expected []device.Identity

	lane    lane.Lane // for the calls that concern no one GPU
	lib     *library  // nil while there is no GPU; touched only in the lane, or while that is idle
	absence string    // the reason last logged for there being no GPU
}

// New returns a source that loads NVML at its first Read.
func New(request device.Request, log *zap.Logger) *Source {
	asked := slices.Concat(queries, extraQueries(request.Fields))
	if request.Brief {
		asked = slices.DeleteFunc(asked, func(q query) bool { return q.maxAge != never })
	}
	return &Source{log: log, request: request, queries: asked}
}

// Read returns a reading of each GPU, with values if it answered in time. The error names what failed.
//
// To have no driver or GPU is not an error: Read logs it once, and looks again each time.
func (s *Source) Read(ctx context.Context) ([]device.Reading, error) {
	lib, err := s.library(ctx)
	if errors.Is(err, lane.ErrNoAnswer) {
		return s.account(nil, device.Hung), errNoAnswer
	} else if lib == nil {
		return s.account(nil, device.Lost), err
	}

	found, errs := make([]*device.Reading, len(lib.gpus)), make([]error, len(lib.gpus))
	lane.Each(len(lib.gpus), func(i int) {
		if found[i], errs[i] = s.readGPU(ctx, lib.gpus[i]); errs[i] != nil {
			errs[i] = fmt.Errorf("GPU %d: %w", lib.gpus[i].index, errs[i])
		}
	})

	readings, lost := s.account(found, device.Lost), 0
	for _, r := range readings {
		if r.State == device.Lost {
			lost++
		}
	}
	err = errors.Join(errs...)
	// Handles do not outlive their driver.
	if lost > 0 && (lost == len(readings) || time.Since(lib.opened) > reopenAfter) {
		if closeErr := s.close(ctx); !errors.Is(closeErr, device.ErrBusy) {
			err = errors.Join(err, closeErr)
		}
	}
	return readings, err
}

// readGPU returns nil for a GPU that this user may not see. A reading has no UUID if the GPU never gave it.
func (s *Source) readGPU(ctx context.Context, g *gpu) (*device.Reading, error) {
	wait := s.request.Patience()
	if !g.waitedFor {
		wait, g.waitedFor = device.Deadline, true // the first reading asks for everything
	}
	reading, err := lane.Run(ctx, &g.lane, wait, func() (*device.Reading, error) { return g.read(s) })
	if reading == nil && err == nil {
		return nil, nil
	} else if reading == nil {
		reading = &device.Reading{Identity: device.Identity{Index: g.index}, Time: time.Now(), State: device.Lost}
		if id := g.identity.Load(); id != nil {
			reading.Identity = *id
		}
	}
	if errors.Is(err, lane.ErrNoAnswer) {
		reading.State, err = device.Late, errNoAnswer
		if outstanding, _ := g.lane.Busy(); outstanding >= device.Deadline {
			reading.State = device.Hung
		}
	}
	reading.WatchesXids = g.watchesXids.Load()
	return reading, err
}

// Close releases NVML, and forgets which GPUs there were.
func (s *Source) Close(ctx context.Context) error {
	s.expected = nil
	return s.close(ctx)
}

func (s *Source) close(ctx context.Context) error {
	_, err := lane.Run(ctx, &s.lane, device.Deadline, func() (struct{}, error) {
		lib := s.lib
		if lib == nil {
			return struct{}{}, nil
		} else if lib.busy() {
			return struct{}{}, device.ErrBusy
		}
		s.lib = nil
		return struct{}{}, lib.close()
	})
	if errors.Is(err, lane.ErrNoAnswer) {
		return device.ErrBusy
	}
	return err
}

// library returns the open library, or nil if there is no GPU.
func (s *Source) library(ctx context.Context) (*library, error) {
	if _, busy := s.lane.Busy(); !busy && s.lib != nil {
		return s.lib, nil
	}
	return lane.Run(ctx, &s.lane, device.Deadline, s.open)
}

func (s *Source) open() (*library, error) {
	if s.lib != nil {
		return s.lib, nil
	}
	lib, err := openLibrary()
	if err == nil {
		lib.gpmMetrics, lib.xids = gpmMetricsFor(s.request.Fields), watchXids(lib, &s.xids, s.request.Interval)
		s.lib, s.absence = lib, ""
		s.log.Info("Reading GPUs through NVML", zap.Int("gpus", len(lib.gpus)), zap.String("driver", lib.driver.Version))
	} else if reason := err.Error(); reason != s.absence {
		s.absence = reason
		s.log.Warn("No GPU metrics until a GPU appears", zap.String("reason", reason))
	}
	return s.lib, nil
}

// unlessUnsupported passes on a failure. What is merely unsupported it logs, once.
func (s *Source) unlessUnsupported(g *gpu, what string, err error) error {
	if !errors.Is(err, errUnsupported) {
		return err
	}
	s.sayOnce(g, what, err)
	return nil
}

func (s *Source) sayOnce(g *gpu, what string, reason error) {
	type topic struct {
		gpu  int
		what string
	}
	if _, said := s.said.LoadOrStore(topic{g.index, what}, true); !said {
		s.log.Info("Leaving out what NVML cannot read", zap.Int("gpu", g.index), zap.String("what", what), zap.String("reason", reason.Error()))
	}
}

// Check opens NVML for a moment. The error says why that fails, and what to do.
func Check(ctx context.Context) (Driver, error) {
	driver, err := lane.Run(ctx, new(lane.Lane), 10*device.Deadline, func() (Driver, error) {
		lib, err := openLibrary()
		if err != nil {
			return Driver{}, err
		}
		return lib.driver, lib.close()
	})
	if errors.Is(err, lane.ErrNoAnswer) {
		err = errNoAnswer
	}
	return driver, err
}
