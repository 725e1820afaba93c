package live

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/input/follow"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/namelog"
)

// Follow scores a log through its rotations until ctx ends. With a checkpoint it goes
// on where the last run stopped, and leaves incidents open for the next.
func (w *Watch) Follow(ctx context.Context, o FollowOptions) error {
	s := w.Open(o.Path)
	defer s.Close()
	o.folder = w.Folder
	log, err := openLog(o, "", w.Scores != nil, s)
	if err != nil {
		return err
	}
	defer log.close()
	if s.WantsNames() {
		log.names = namelog.Follow(o.Path, log.savedNames)
		s.nameLogs = log.names
	}
	k := &Keeper{session: s, checkpoint: log.checkpoint, position: log.position}
	// A first save gives a crash a place to go back to, and shows a checkpoint that cannot be written.
	if err := s.takeBlock(follow.Block{Gap: log.gap}); err != nil {
		return err
	} else if err := k.save(); err != nil {
		return err
	}
	w.Say("%s", log.startMessage)

	backlog := w.Metrics.backlog.WithLabelValues(label(s.Label))
	for ctx.Err() == nil {
		block, err := log.Next()
		if err != nil {
			return err
		}
		backlog.Set(float64(log.Backlog() + int64(len(block.Lines))))
		if err := s.takeBlock(block); err != nil {
			return err
		}
		named, err := s.takeNameLogs(block.Empty())
		if err != nil {
			return err
		}
		// A new file may be of the wrong kind, and each restart would then repeat what led up to it.
		if k.moved = k.moved || named || !block.Empty(); block.First {
			k.saveAt = time.Time{}
		}
		if err := k.SaveIfDue(); err != nil {
			return err
		}
		if block.Empty() {
			parallel.Sleep(ctx, tick)
		}
	}
	if o.NoCheckpoint {
		err = s.NextFile()
	}
	return cmp.Or(err, k.Finish())
}

func (s *Session) takeBlock(block follow.Block) error {
	if block.Note != "" {
		s.say(block.Note)
	}
	if block.Gap != "" {
		if err := s.Gap("", block.Gap); err != nil {
			return err
		}
	}
	if block.First {
		return s.NextFile()
	}
	return s.Step(func() error { return s.Lines(block.Lines, false) })
}

// Each block of Forward costs a checkpoint, so it looks at a quiet log less often. Once
// that has been idle for forwardIdle, the checkpoint is rid of what has been sent.
const forwardTick, forwardIdle = 250 * time.Millisecond, 5 * time.Second

// An Outbox sends lines elsewhere. Saved and restored, it sends what it then held
// again, in such a way that the other end can drop the repeats.
type Outbox interface {
	state
	// Subject names the other end.
	Subject() string
	// EndFile says that a new file begins, and Gap that lines may have been missed.
	EndFile() error
	Gap(message string)
	Queue(lines []byte) error
	Flush(context.Context) error
}

// Forward passes a log on through its rotations, unscored, until ctx ends. Each block
// is in the checkpoint before it is sent, so a restart sends the very same again.
func Forward(ctx context.Context, o FollowOptions, to Outbox, say func(format string, args ...any)) error {
	log, err := openLog(o, "@"+to.Subject(), false, to)
	if err != nil {
		return err
	}
	defer log.close()
	say("%s", log.startMessage)
	send := func(block follow.Block) error {
		if block.Note != "" {
			say("%s", block.Note)
		}
		if block.Gap != "" {
			to.Gap(block.Gap)
		}
		if block.First {
			if err := to.EndFile(); err != nil {
				say("the end of the last file cannot be read: %v", err)
			}
		}
		if err := to.Queue(block.Lines); err != nil {
			return format.Locate(o.Path, err)
		}
		if err := log.save(); err != nil {
			return err
		}
		return to.Flush(ctx)
	}
	err = send(follow.Block{Gap: log.gap})
	for sent := time.Now(); err == nil; err = cmp.Or(err, ctx.Err()) {
		var block follow.Block
		if block, err = log.Next(); err == nil && !block.Empty() {
			err, sent = send(block), time.Now()
		} else if err == nil && !sent.IsZero() && time.Since(sent) > forwardIdle {
			err, sent = send(block), time.Time{}
		}
		// Without a backlog, lines gather until the next tick.
		if block.Empty() || len(block.Lines) > 0 && log.Backlog() == 0 {
			parallel.Sleep(ctx, forwardTick)
		}
	}
	if errors.Is(err, context.Canceled) {
		err = log.save()
	}
	return err
}
