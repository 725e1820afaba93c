// Package notify posts serious incidents to a webhook: Slack, Mattermost, Teams or plain JSON.
//
// [Notifier.Add] stores a notification in an outbox on disk, and [Notifier.Run] sends all
// that are pending as one message. Delivery is at least once: only a crash or a lost answer
// between a post and its record in the outbox repeats a message.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/detect/event"
)

const (
	// spacing comes before each post. It is Slack's limit, the strictest of the services,
	// and lets the incidents of one moment share a message.
	spacing = time.Second
	// After burst messages in quick succession, there is one each stormInterval.
	burst, stormInterval = 5, time.Minute
	// A failure that may pass is retried with a pause that doubles between these.
	minBackoff, maxBackoff = 2 * time.Second, 5 * time.Minute
	// refusedPause follows an answer that only a person can change, such as a revoked URL.
	refusedPause = time.Hour
	// poll is how often an idle Notifier looks for what another process left in the outbox.
	poll = time.Minute
	// closeTime is how long Close goes on starting posts.
	closeTime = 5 * time.Second
)

// Options say what is sent where.
type Options struct {
	// URL is the webhook. It is a secret, and no message, error or file shows any part of it.
	URL string
	// Format is by default that of the service that the URL belongs to, or else JSON.
	Format Format
	// Severity is the least that is notified. The default is event.High.
	Severity event.Severity
	// Console, if set, is the base URL for links. Its credentials, query and fragment are left out.
	Console string
	// Outbox is the path of the SQLite file. Several processes may share one.
	Outbox string
	// Say, if set, is told of failures, from any goroutine.
	Say func(format string, args ...any)
}

// A Status says how delivery is going.
type Status struct {
	Format   Format
	Severity event.Severity
	// Pending counts the incidents in the outbox, and Sent those delivered since Open.
	Pending, Sent int
	// LastError is empty unless the latest attempt failed.
	LastError string
}

// A Notifier is safe for concurrent use.
type Notifier struct {
	o      Options
	hook   *webhook
	outbox *outbox

	added, closing chan struct{}
	// sending is held by Run or Close, and guards the fields below it. It is a channel, since
	// its holder sleeps, and the clock of testing/synctest stands still while a mutex is awaited.
	sending chan struct{}
	backoff time.Duration
	// retryAt follows a failure, and quietAt is when the whole burst is allowed again.
	retryAt, quietAt time.Time
	// unrecorded is the last serial of a message that was posted but is still marked pending.
	unrecorded int64

	mu     sync.Mutex
	status Status
}

// Open checks the options and opens the outbox. It sends nothing.
func Open(ctx context.Context, o Options) (_ *Notifier, err error) {
	n := &Notifier{added: make(chan struct{}, 1), closing: make(chan struct{}), sending: make(chan struct{}, 1)}
	if n.hook, err = newWebhook(o.URL); err != nil {
		return nil, err
	}
	if o.Console, err = linkBase(o.Console); err != nil {
		return nil, err
	}
	if o.Say == nil {
		o.Say = func(string, ...any) {}
	}
	o.Format, o.Severity = cmp.Or(o.Format, formatOf(n.hook.url)), cmp.Or(o.Severity, event.High)
	if payloads[o.Format] == nil {
		return nil, fmt.Errorf("%q is no format of notifications", o.Format)
	}
	if n.outbox, err = openOutbox(ctx, o.Outbox); err != nil {
		return nil, fmt.Errorf("cannot open the outbox of notifications: %w", err)
	}
	n.o, n.status = o, Status{Format: o.Format, Severity: o.Severity}
	return n, nil
}

// Add queues the incidents that have reached the severity, or a higher one than they were
// notified at. They are on disk when it returns.
func (n *Notifier) Add(events []event.Event) error {
	var serious []notification
	for _, e := range events {
		if e.Incident != nil && event.SeverityOf(e.Incident.Risk) >= n.o.Severity {
			serious = append(serious, notificationOf(e))
		}
	}
	if serious == nil {
		return nil
	}
	added, dropped, err := n.outbox.add(serious)
	if err != nil {
		return fmt.Errorf("cannot queue a notification in %s: %w", n.o.Outbox, err)
	}
	if dropped > 0 {
		n.o.Say("the outbox is full, and dropped its oldest %s unsent", text.Count(dropped, "notification"))
	}
	if added {
		parallel.Signal(n.added)
	}
	return nil
}

// Status does not touch the disk. A nil Notifier has the zero Status.
func (n *Notifier) Status() Status {
	if n == nil {
		return Status{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	status := n.status
	status.Pending = int(n.outbox.pending.Load())
	return status
}

// Run delivers until ctx ends or Close is called.
func (n *Notifier) Run(ctx context.Context) {
	n.sending <- struct{}{}
	defer func() { <-n.sending }()
	for {
		stormPause := time.Until(n.quietAt.Add(-(burst - 1) * stormInterval))
		if !n.wait(ctx, max(spacing, stormPause, time.Until(n.retryAt)), nil) {
			return
		}
		if n.attempt(ctx); n.outbox.pending.Load() == 0 && !n.wait(ctx, poll, n.added) {
			return
		}
	}
}

// wait reports whether Run should go on.
func (n *Notifier) wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
		return false
	case <-n.closing:
		return false
	case <-wake:
	case <-time.After(d):
	}
	return true
}

// Close ends Run, tries for a few seconds to deliver what is pending, and says what is left.
// It is called once, and does nothing for a nil Notifier.
func (n *Notifier) Close() error {
	if n == nil {
		return nil
	}
	deadline := time.Now().Add(closeTime)
	close(n.closing)
	n.sending <- struct{}{}
	defer func() { <-n.sending }()
	for n.outbox.pending.Load() > 0 {
		pause := max(spacing, time.Until(n.retryAt))
		if pause > time.Until(deadline) {
			n.o.Say("%s left pending in %s, for the next run to send", text.Count(n.Status().Pending, "notification"), n.o.Outbox)
			break
		}
		time.Sleep(pause)
		n.attempt(context.Background())
	}
	return n.outbox.db.Close()
}

// attempt delivers once, and after a failure sets the time of the next try.
func (n *Notifier) attempt(ctx context.Context) {
	// A post that was cut off might have arrived, and would then be sent twice.
	ctx = context.WithoutCancel(ctx)
	sent, err := n.deliver(ctx)
	var problem string
	if err == nil {
		n.backoff = 0
	} else {
		n.backoff = min(max(2*n.backoff, minBackoff), maxBackoff)
		pause := n.backoff
		if answer, ok := errors.AsType[*statusError](err); ok && answer.permanent() {
			pause = refusedPause
		}
		n.retryAt, problem = time.Now().Add(pause), err.Error()
	}
	if sent == 0 && err == nil && n.outbox.pending.Load() > 0 {
		return // it only waited, so the last error stands
	}
	n.mu.Lock()
	before := n.status.LastError
	n.status.Sent, n.status.LastError = n.status.Sent+sent, problem
	n.mu.Unlock()
	if problem != before && err != nil {
		n.o.Say("notifications stay pending: %s", problem)
	} else if problem != before {
		n.o.Say("notifications are delivered again")
	}
}

// deliver posts all that is pending as one message, and returns the number of its incidents.
func (n *Notifier) deliver(ctx context.Context) (sent int, err error) {
	lock, err := atomicfile.TryLock(n.o.Outbox + ".lock")
	if lock == nil {
		return 0, err // without an error, another process is posting
	}
	defer lock.Close()
	if err := n.record(ctx); err != nil {
		return 0, err
	}
	b, err := n.outbox.next(ctx, n.o.Format.listed())
	if err != nil || b.total == 0 {
		return 0, err
	}
	if time.Now().Before(b.notBefore) {
		n.retryAt = b.notBefore
		return 0, nil
	}
	if err := n.hook.post(ctx, payloads[n.o.Format](newMessage(b, n.o.Console))); err != nil {
		if answer, ok := errors.AsType[*statusError](err); ok && answer.retryAfter > 0 {
			err = errors.Join(err, n.outbox.postpone(ctx, time.Now().Add(answer.retryAfter)))
		}
		return 0, err
	}
	n.quietAt, n.unrecorded = time.Now().Add(max(time.Until(n.quietAt), 0)+stormInterval), b.last
	return b.total, n.record(ctx)
}

// record marks the last post as sent. Until the disk takes that, nothing more is posted.
func (n *Notifier) record(ctx context.Context) error {
	if n.unrecorded == 0 {
		return nil
	}
	err := n.outbox.markSent(ctx, n.unrecorded)
	if err == nil {
		n.unrecorded = 0
	}
	return err
}
