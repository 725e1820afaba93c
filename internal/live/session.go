package live

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/detect/hunt"
	"github.com/swapcon/swapcon/internal/detect/incident"
	"github.com/swapcon/swapcon/internal/input/feed"
	"github.com/swapcon/swapcon/internal/input/namelog"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/internal/output/scorefile"
	"github.com/swapcon/swapcon/rules"
)

// SessionOptions describe one sensor's feed.
type SessionOptions struct {
	// Sensor goes into events and their ids. Name is what messages and scored records call the feed.
	Sensor, Name string
	// Label is that of its counters. The default is Sensor.
	Label string
	Sink  Sink
	// Drift, if set, is shared with other sessions. By default each has its own.
	Drift *Drift
	// Detached is for a short-lived session, which cannot refuse a reloaded model and
	// leaves its last records to a later verdict on drift.
	Detached bool
}

// Totals count what a Session has met since it was made.
type Totals struct {
	// Alerts leaves out those that were Suppressed.
	Records, Bad, Alerts, Suppressed, Incidents int
	// Settled counts the records that a rule or a benign verdict kept from being evidence of a behaviour.
	Settled int
}

// A Session holds the state of one sensor. It is for one goroutine.
type Session struct {
	SessionOptions
	watch    *Watch
	counters counters

	// mu guards the decoder, which a reload reads from another goroutine.
	mu      sync.Mutex
	decoder feed.Decoder
	model   *version

	window  *conn.Window
	history *swapcon.History
	rules   *rules.Set
	filter  *incident.Filter
	// grouper is nil without a model or if the sink takes no events, and grouped is what it had counted last.
	grouper *incident.Grouper
	grouped incident.Counts
	// hunter is nil unless the session hunts, and findings counts its open incidents.
	hunter   *hunt.Hunter
	findings int
	// The last refresh was at refreshed by the clock, and at refreshedTo by the records.
	refreshed   time.Time
	refreshedTo float64
	grown       bool
	// nameLogs are those beside a followed log, or nil.
	nameLogs *namelog.Logs
	// tapped is closed once the Tap has had the latest batch.
	tapped chan struct{}
	// events are yet to go to the sink.
	events []event.Event

	totals Totals
	health
	lastStep time.Time
}

// NewSession starts on a sensor's feed. The caller must call Close.
func (w *Watch) NewSession(o SessionOptions) *Session {
	s := &Session{SessionOptions: o, watch: w, model: w.Model.current.Load()}
	s.Label = cmp.Or(o.Label, o.Sensor)
	s.counters = w.Metrics.of(s.Label)
	if s.Drift == nil && s.model.Detector != nil {
		s.Drift = w.NewDrift(o.Sensor)
	}
	s.decoder = feed.New(o.Name, s.feedOptions(s.model))
	if s.Restart(); !o.Detached {
		w.Model.attach(s)
	}
	return s
}

func (s *Session) feedOptions(v *version) feed.Options {
	return feed.Options{
		Features: v.input.Features, Kind: v.input.Kind, IDs: true, Threads: s.watch.Threads,
		Names: s.wantsNames(v), Connections: v.input.Connections, Groups: v.input.Groups,
	}
}

// Restart forgets the earlier records and the open incidents, without an event.
func (s *Session) Restart() {
	s.ClearWindow()
	s.setGrouper(s.newGrouper())
	s.setHunter(s.newHunter(), 0)
}

// ClearWindow keeps the earlier records from bearing on the scores of later ones.
func (s *Session) ClearWindow() { s.window, s.history = new(conn.Window), new(swapcon.History) }

func (s *Session) newGrouper() *incident.Grouper {
	if s.Sink.Events == nil || s.model.Detector == nil {
		return nil
	}
	o := s.watch.Incidents
	o.Sensor, o.List, o.NoFeatures = s.Sensor, s.Sink.list, s.Sink.noFeatures
	return incident.New(o)
}

func (s *Session) setGrouper(g *incident.Grouper) {
	s.grouper, s.grouped.Incidents = g, 0
	s.countIncidents()
}

// Close stops model reloads from being checked against this feed. It does not flush.
func (s *Session) Close() { s.watch.Model.detach(s) }

// Totals says what the Session has met.
func (s *Session) Totals() Totals { return s.totals }

// check reports whether a model could read the feed as it is now.
func (s *Session) check(next *version) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.decoder.For(s.feedOptions(next))
	return err
}

// decode takes up a reloaded model, and lets use work on the decoder.
func (s *Session) decode(use func(*feed.Decoder)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next := s.watch.Model.current.Load(); next != s.model {
		was := s.model.id
		if d, err := s.decoder.For(s.feedOptions(next)); err == nil {
			s.decoder, s.model = d, next
		} else if s.Detached {
			s.decoder, s.model = feed.New(s.Name, s.feedOptions(next)), next
		}
		if s.model.id != was { // the scores of two models are not on one scale
			s.history = new(swapcon.History)
		}
		if (was == "") != (s.model.id == "") {
			s.switchModelSteps()
		}
	}
	use(&s.decoder)
}

// switchModelSteps starts the steps that need a model when one has come, and ends them when it has gone.
func (s *Session) switchModelSteps() {
	if s.model.Detector != nil {
		s.Drift = s.watch.NewDrift(s.Sensor)
	} else if s.Drift != nil {
		s.Drift.Close()
		s.Drift = nil
	}
	if s.grouper != nil {
		s.events = append(s.events, s.grouper.Flush()...)
		s.countIncidents()
	}
	s.setGrouper(s.newGrouper())
}

// A scoredChunk has no Scores without a model, or without a good record.
type scoredChunk struct {
	*plan.Parsed
	scored swapcon.Scored
}

// score takes all the chunks through the steps. Parsing and scoring go on side by side,
// while one goroutine fills in the window features and the caller's does the rest.
func (s *Session) score(chunks feed.Chunks) error {
	defer chunks.Stop()
	// A block is always finished, so that the state is never that of a part of one.
	next, stop := parallel.Map(context.Background(), s.watch.Threads, chunks.Several, func() (*plan.Parsed, error) {
		p, err := chunks.Next()
		if err != nil {
			return nil, asFeedError(err)
		}
		p.FillWindow(s.window)
		return p, nil
	}, func(p *plan.Parsed) (c scoredChunk, err error) {
		c.Parsed = p
		c.scored, err = s.model.score(p.Batch)
		return c, err
	})
	defer stop()
	err := parallel.Drain(next, func(c scoredChunk) error {
		if s.observe(c.Parsed); s.model.Detector != nil {
			s.model.Pool(s.history, &c.scored)
			s.noteVerdicts(c.scored)
		}
		return s.take(c.scored)
	})
	return cmp.Or(s.emit(), err)
}

// take runs the steps that follow scoring. It takes batches in input order.
func (s *Session) take(scored swapcon.Scored) error {
	if set := s.watch.suppressRules(); set != s.rules {
		s.rules, s.filter = set, incident.NewFilter(*set)
	}
	var alerts []bool
	if s.model.Detector != nil {
		alerts = make([]bool, scored.Len())
	}
	if len(alerts) > 0 {
		if err := s.takeScores(scored, alerts); err != nil {
			return err
		}
	} else if scored.Len() > 0 {
		s.countRecords(scored.Batch)
	}
	if s.watch.Tap != nil && scored.Batch != nil {
		s.tap(scored)
	}
	s.hunt(scored, alerts)
	return nil
}

// tap shows the Tap a batch, after those before it and beside the other steps.
func (s *Session) tap(scored swapcon.Scored) {
	before, done := s.tapped, make(chan struct{})
	s.tapped = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		s.watch.Tap(s.Sensor, scored)
	}()
}

// takeScores fills in the alerts, and runs the steps that need a model.
func (s *Session) takeScores(scored swapcon.Scored, alerts []bool) (err error) {
	b := scorefile.Batch{Scored: scored, Detector: s.model.Detector, Alerts: alerts}
	for i, score := range scored.Scores {
		b.Alerts[i] = s.model.Alert(score)
	}
	hidden := s.filter.Hidden()
	if b.HiddenBy, err = s.suppress(scored, b.Alerts); err != nil {
		return err
	}
	s.count(b, hidden)
	if s.Sink.Records != nil {
		if err := s.Sink.Records(b); err != nil {
			return err
		}
	}
	if s.grouper != nil {
		types, err := s.model.AlertTypes(scored, s.watch.Threads)
		if err != nil {
			return err
		}
		events, err := s.grouper.Add(incident.Batch{
			Batch: scored.Batch, Scores: scored.Scores, FlowScores: scored.FlowScores, Kinds: scored.NewKinds, Verdicts: scored.Verdicts,
			Types: types, Alerts: b.Alerts, Model: s.model.id, Explain: s.explainer(scored),
			Describe: func(row int) (string, error) { return s.model.DescribeKind(scored, row) },
		})
		if s.events = append(s.events, events...); err != nil {
			return err
		}
	}
	if s.Drift != nil {
		s.events, err = s.Drift.add(s.events, s.model, scored)
	}
	return err
}

func (s *Session) explainer(scored swapcon.Scored) func(rows []int) ([]string, error) {
	return func(rows []int) ([]string, error) {
		explanations, err := s.model.ExplainRows(scored, rows, s.watch.Threads)
		// Equal rows share an Explanation, and so its words.
		texts, worded := make([]string, len(explanations)), map[*swapcon.Reason]string{}
		for k, e := range explanations {
			if len(e) > 0 && worded[&e[0]] != "" {
				texts[k] = worded[&e[0]]
			} else if texts[k] = e.String(); len(e) > 0 {
				worded[&e[0]] = texts[k]
			}
		}
		return texts, err
	}
}

// emit hands the sink the events so far.
func (s *Session) emit() error {
	if s.tapped != nil {
		<-s.tapped
	}
	events := s.events
	if s.events = nil; s.Sink.Events == nil {
		return nil
	}
	if s.countIncidents(); len(events) == 0 {
		return nil
	}
	return s.Sink.Events(events)
}

// emitFrom is emit after a call that may raise events of incidents.
func (s *Session) emitFrom(raise func(*incident.Grouper) []event.Event) error {
	if s.grouper != nil {
		s.events = slices.Concat(raise(s.grouper), s.events)
	}
	return s.emit()
}

// Idle says that a further stretch of time has passed without a record, which may end incidents.
func (s *Session) Idle(stretch time.Duration) error {
	s.takeVerdicts()
	return s.emitFrom(func(g *incident.Grouper) []event.Event { return g.Idle(stretch) })
}

// Update brings the sink up to date with the open incidents, which stay open.
func (s *Session) Update() error {
	s.takeVerdicts()
	return s.emitFrom((*incident.Grouper).Update)
}

// Flush ends the feed: it closes every incident and judges the last records for drift.
func (s *Session) Flush() error {
	if err := s.takeUnanswered(); err != nil {
		return err
	}
	if s.Drift != nil && !s.Detached {
		s.events = s.Drift.flush(s.events)
	}
	if s.takeVerdicts(); s.hunter != nil {
		s.takeFindings(s.hunter.Flush())
	}
	return s.emitFrom((*incident.Grouper).Flush)
}

// Gap reports that records of the feed may never have been read. The same key, unless
// it is empty, gives the same id.
func (s *Session) Gap(key, message string) error {
	s.watch.Metrics.Drop(s.Label, "gaps", 1)
	e := event.Event{Sensor: s.Sensor, Action: event.Gap, Time: time.Now(), Message: "gap: " + message}
	s.say(e.Message)
	s.events = append(s.events, withID(e, cmp.Or(key, e.Time.String()+message)))
	return s.emit()
}
