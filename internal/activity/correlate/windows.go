package correlate

import (
	"math"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// maxWindows is far more than pass while a record waits for its marker.
const maxWindows = 256

// A window follows a pause of the mode "sampled".
type window struct {
	paused, start int64
	first         uint32 // the earliest correlation id of its calls; 0 until there is one
}

// windows are the latest, in order. They tell work that was launched before its window from work whose call was lost.
type windows []window

func (ws *windows) note(p activity.Pause) {
	if p.Reason != activity.PauseSampled {
		return
	}
	if n := len(*ws); n == 0 || (*ws)[n-1].paused < p.Start {
		if n == maxWindows {
			*ws = slices.Delete(*ws, 0, maxWindows/2)
		}
		*ws = append(*ws, window{paused: p.Start, start: math.MaxInt64})
	}
	if p.End != 0 {
		(*ws)[len(*ws)-1].start = p.End
	}
}

// at returns the last window that began by a time, or nil.
func (ws windows) at(time int64) *window {
	for i := len(ws) - 1; i >= 0; i-- {
		if ws[i].start <= time {
			return &ws[i]
		}
	}
	return nil
}

func (ws windows) noteCall(c *activity.Call) {
	if w := ws.at(c.Start); w != nil && (w.first == 0 || precedes(c.Correlation, w.first)) {
		w.first = c.Correlation
	}
}

// predates reports whether work has an id from before the first call of the window in which it ran.
func (ws windows) predates(work *activity.Work) bool {
	w := ws.at(work.Start)
	return w != nil && w.first != 0 && work.Correlation != 0 && precedes(work.Correlation, w.first)
}

// precedes orders correlation ids, which wrap.
func precedes(a, b uint32) bool { return int32(a-b) < 0 }
