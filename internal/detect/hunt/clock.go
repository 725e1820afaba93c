package hunt

import (
	"maps"
	"math"
	"net/netip"

	"github.com/swapcon/swapcon/table"
)

const (
	// A record is an outlier if it starts maxLead after the clock, or ends maxLag before it.
	maxLead, maxLag = 30 * day, day
	// It takes a run of this many outliers to reset a clock that as many records have agreed with.
	quorum = 1000
)

// advance moves the clock to a record, and reports whether the record is of use.
func (h *Hunter) advance(at int64, duration float64, source, destination netip.AddrPort) bool {
	if at == table.NoTime || !source.Addr().IsValid() || !destination.Addr().IsValid() {
		return false
	}
	switch t := seconds(at); {
	case !h.Begun:
		h.Begun, h.Start, h.Now, h.Swept, h.Unconfirmed = true, t, t, t, quorum-1
	case t > h.Now+maxLead || t+max(duration, 0) < h.Now-maxLag:
		if h.Outliers++; h.Outliers+h.Unconfirmed >= quorum {
			h.resetClock(t)
		}
	default:
		h.Outliers, h.Unconfirmed = 0, max(h.Unconfirmed-1, 0)
		// A long gap in the input shows nothing of the network, so it adds nothing to its history.
		if t > h.Now+day/2 {
			h.Start += hour
		}
		// One record with a wrong time must not end everything.
		h.Now = max(h.Now, min(t, h.Now+hour))
	}
	if h.Now-h.Swept >= hour {
		if h.closeIdle(); math.Floor(h.Now/day) > math.Floor(h.Swept/day) {
			h.expire()
		}
		h.Swept = h.Now
	}
	if h.size > h.maxSize || len(h.hosts) > maxHosts {
		h.forget()
	}
	return true
}

// resetClock goes on from time t. Going back, it ends what lies far ahead, which would never become idle.
func (h *Hunter) resetClock(t float64) {
	if t > h.Now {
		h.Start += t - h.Now
	} else {
		for _, of := range h.hosts {
			h.review(of)
			h.drop(of, func(_ int, ahead *track) bool { return ahead.Last > t+maxLead })
			maps.DeleteFunc(of.Closed, func(_ string, end float64) bool { return end > t+maxLead })
			if of.FirstAdmin > t+maxLead {
				of.FirstAdmin = 0
			}
		}
		h.dropEmptyHosts()
		h.Start, h.Swept = min(h.Start, t), t
	}
	h.Now, h.Outliers, h.Unconfirmed = t, 0, quorum-1
}

// alignTimes keeps a wrong time, of the observation or of an earlier one, from hiding the rhythm
// of a track. It returns the start that the observation takes there.
func (h *Hunter) alignTimes(t *track, o *observation) float64 {
	switch {
	case t.Flows == 0:
	case h.Outliers > 0 && (o.start > t.End+maxLead || o.start+o.duration < t.Last-maxLead):
		return t.Last
	case h.Outliers == 0 && t.Last > max(h.Now, o.start)+maxLag:
		t.First, t.Last, t.End = min(t.First, o.start), o.start, o.start
		if d := t.Detail; d != nil {
			d.Timeline, d.Run = timeline{}, run{}
			d.Timeline.add(t.First, int(t.Flows))
		}
	}
	return o.start
}
