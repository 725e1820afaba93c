// Package live runs the records of each sensor through one [Session]: header, window
// features, scores, suppression, behaviours, incidents and drift. Files, streams, followed logs,
// interfaces, HTTP requests and NATS messages all drive a Session, which hands records
// and events to a [Sink], and can be saved between any two blocks.
//
// A [Watch] holds what the sessions of one process share.
package live

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/drift"
	"github.com/swapcon/swapcon/internal/detect/event"
	"github.com/swapcon/swapcon/internal/detect/incident"
	"github.com/swapcon/swapcon/internal/output/ecs"
	"github.com/swapcon/swapcon/internal/output/scorefile"
	"github.com/swapcon/swapcon/rules"
)

// A Watch is what the sessions of one process share.
type Watch struct {
	Model   *Model
	Metrics *Metrics
	// Output is nil if nothing is written.
	Output  *Output
	Encoder ecs.Encoder
	// Listeners are given every event before the Output is, from any goroutine. An event is
	// safe from a crash once they return, and may come again after one.
	Listeners []func([]event.Event) error
	// Refresh, if set, is now and then given the open incidents of behaviours that have grown without an event.
	Refresh func([]event.Event) error
	// Tap, if set, is shown each batch of records with its sensor, from any goroutine. It keeps no hold of it.
	Tap func(sensor string, scored swapcon.Scored)
	// Judged, if set, is shown each finding on drift, even one that raises no event.
	Judged func(sensor string, r drift.Result)
	// Folder is where an input keeps its state unless it is given a file. The default is the StateFolder.
	Folder string
	// Incidents says how alerts are grouped. Its Sensor names the feed of Read and Follow.
	Incidents incident.Options
	// Hunt has behaviours looked for in the feeds whose sink takes events, with the Home of Incidents.
	Hunt bool
	// Suppress hides the alerts that match. Reload reads them again from SuppressFiles.
	Suppress      rules.Set
	SuppressFiles []string
	// VerdictFiles are read by LoadVerdicts, and again by Reload.
	VerdictFiles []string
	// Scores, if set, has a line for each record written to Output, in place of events.
	Scores *scorefile.Options
	Drift  DriftOptions
	// Threads is how many cores a session uses. The default is all.
	Threads int
	// Log, if set, takes messages for the operator, from any goroutine.
	Log func(message string)

	reloadedRules atomic.Pointer[rules.Set]
}

// A Sink takes what a Session makes of its records. Either function may be nil.
type Sink struct {
	Records func(scorefile.Batch) error
	// Events is given those of incidents, drift and gaps. Without it, alerts are not grouped.
	Events func([]event.Event) error

	// list, if set, is where Events puts them.
	list *incident.List
	// noFeatures says that Events has no use for the features of examples.
	noFeatures bool
}

// Sink returns one for the Listeners and the Output.
func (w *Watch) Sink() Sink {
	switch {
	case w.Output == nil && w.Listeners == nil:
		return Sink{}
	case w.Scores == nil:
		return Sink{Events: w.Write}
	}
	o := *w.Scores
	o.Suppress = len(w.Suppress) > 0
	return Sink{Records: scorefile.NewWriter(w.Output, o).Write}
}

// Write gives events to the Listeners and the Output. It is safe for concurrent use.
func (w *Watch) Write(events []event.Event) error {
	if err := w.Tell(events); err != nil || w.Output == nil {
		return err
	}
	var lines []byte
	for _, e := range events {
		lines = append(w.Encoder.Append(lines, e), '\n')
	}
	_, err := w.Output.Write(lines)
	return err
}

// Tell gives events to the Listeners alone.
func (w *Watch) Tell(events []event.Event) error {
	for _, listen := range w.Listeners {
		if err := listen(events); err != nil {
			return err
		}
	}
	return nil
}

// Say logs a message.
func (w *Watch) Say(format string, args ...any) {
	if w.Log != nil {
		w.Log(fmt.Sprintf(format, args...))
	}
}

// Reload reopens the output and reads the rules, the model and the verdicts again, as SIGHUP asks.
// Whatever fails stays as it was.
func (w *Watch) Reload() {
	if err := w.Output.Reopen(); err != nil {
		w.Say("the old output stays open: %v", err)
	}
	if len(w.SuppressFiles) > 0 {
		w.countReload("suppress rules", w.reloadRules())
	}
	if w.Model.Detector() != nil && w.countReload("model", w.Model.Reload()) {
		w.Metrics.reloads.WithLabelValues("loaded").Inc()
	}
	if len(w.VerdictFiles) > 0 {
		err := w.LoadVerdicts(context.Background())
		if err == nil {
			w.SayVerdicts()
		}
		w.countReload("verdicts", err)
	}
}

func (w *Watch) countReload(what string, err error) (ok bool) {
	if err != nil {
		w.Metrics.reloads.WithLabelValues("refused").Inc()
		w.Say("the new file of the %s is refused, and the old one stays: %v", what, err)
	} else {
		w.Say("reloaded the %s", what)
	}
	return err == nil
}

func (w *Watch) reloadRules() error {
	var all rules.Set
	for _, path := range w.SuppressFiles {
		set, err := rules.LoadSuppress(path)
		if err != nil {
			return err
		}
		all = append(all, set...)
	}
	w.reloadedRules.Store(&all)
	return nil
}

// suppressRules returns the same pointer until the rules are reloaded.
func (w *Watch) suppressRules() *rules.Set {
	if set := w.reloadedRules.Load(); set != nil {
		return set
	}
	return &w.Suppress
}

// ReloadOn calls Reload for each signal until ctx ends.
func (w *Watch) ReloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			w.Reload()
		}
	}
}
