package live

import (
	"time"
)

// Checkpoints are leastSavePause apart, and further where they would otherwise write
// more than saveRate bytes a second, which over months would wear a disk out.
const (
	leastSavePause, mostSavePause = time.Second, time.Minute
	saveRate                      = 200 << 10
)

// A Keeper saves a Session, so that its behaviours and incidents go on after a restart.
type Keeper struct {
	session *Session
	// checkpoint is nil if none is kept.
	checkpoint *checkpoint
	// position gives the place in the input that is saved too, and moved says that it has changed.
	position func() savedRun
	moved    bool
	// saved and open are the totals and the open incidents at the last save.
	saved  Totals
	open   int
	saveAt time.Time
}

// Keep restores the Session of a feed that cannot be read again from the checkpoint at path,
// by default one named for the key. The caller must call Close.
func (s *Session) Keep(key, path string, noCheckpoint bool) (_ *Keeper, err error) {
	k := &Keeper{session: s, position: func() savedRun { return savedRun{} }}
	if noCheckpoint {
		return k, nil
	}
	if k.checkpoint, err = openCheckpoint(FollowOptions{Checkpoint: path, folder: s.watch.Folder}, key, s.watch.Scores != nil, s); err != nil {
		return nil, err
	}
	if c := k.checkpoint; c.resumed != nil {
		s.watch.Say("resuming from the checkpoint %s", c.path)
	} else if c.damage != "" {
		if err := s.Gap("", c.damage+": behaviours and incidents start afresh"); err != nil {
			k.Close()
			return nil, err
		}
	}
	return k, nil
}

// SaveIfDue saves what has changed, unless the last save was too recent.
func (k *Keeper) SaveIfDue() error {
	if s := k.session; !k.moved && s.totals == k.saved && s.grouped.Open == k.open || time.Now().Before(k.saveAt) {
		return nil
	}
	return k.save()
}

// save writes the checkpoint, if one is kept, once the output is on disk.
func (k *Keeper) save() error {
	if k.checkpoint == nil {
		return nil
	}
	s := k.session
	if err := s.watch.Output.Sync(); err != nil {
		return err
	}
	size, err := k.checkpoint.save(k.position(), s)
	if err != nil {
		return err
	}
	s.watch.Metrics.checkpointed.WithLabelValues(label(s.Label)).SetToCurrentTime()
	k.saved, k.open, k.moved = s.totals, s.grouped.Open, false
	k.saveAt = time.Now().Add(min(max(time.Duration(size)*time.Second/saveRate, leastSavePause), mostSavePause))
	return nil
}

// Finish ends the run. With a checkpoint it leaves the incidents open for the next.
func (k *Keeper) Finish() (err error) {
	s := k.session
	if k.checkpoint == nil {
		err = s.Flush()
	} else if err = s.Update(); err == nil {
		err = k.save()
	}
	if err == nil {
		s.watch.Say("%s", s.Summary())
	}
	return err
}

// Close frees the checkpoint.
func (k *Keeper) Close() { k.checkpoint.unlock() }
