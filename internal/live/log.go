package live

import (
	"encoding"
	"fmt"
	"path/filepath"

	"github.com/swapcon/swapcon/internal/input/follow"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/namelog"
)

// FollowOptions say which log to follow, and where to keep the position in it.
type FollowOptions struct {
	Path string
	// Checkpoint names a file. The default is one in the user's folder for state.
	Checkpoint   string
	NoCheckpoint bool

	folder string
}

// state is what a checkpoint holds beside the position.
type state interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// A followedLog is a Follower with its checkpoint, which is nil if none is kept.
type followedLog struct {
	*follow.Follower
	checkpoint *checkpoint
	state      state
	// names are the logs of names beside it, if they are read, and savedNames what the checkpoint has of them.
	names      *namelog.Logs
	savedNames *namelog.State
	// startMessage says where following starts, and gap is set if the checkpoint was lost.
	startMessage, gap string
}

// openLog restores the state, if there is a checkpoint. The caller must call close.
func openLog(o FollowOptions, destination string, scores bool, s state) (*followedLog, error) {
	path, err := filepath.Abs(o.Path)
	if err != nil {
		return nil, err
	}
	l := &followedLog{state: s}
	if !o.NoCheckpoint {
		if l.checkpoint, err = openCheckpoint(o, path+destination, scores, s); err != nil {
			return nil, err
		}
	}
	var from *follow.Position
	switch c := l.checkpoint; {
	case c == nil:
		l.startMessage = fmt.Sprintf("following %s from its start, without a checkpoint", o.Path)
	case c.resumed != nil:
		l.startMessage = fmt.Sprintf("following %s, resuming from the checkpoint %s", o.Path, c.path)
		from, l.savedNames = &c.resumed.Position, c.resumed.Names
	default:
		if l.startMessage = fmt.Sprintf("following %s from its start, with the checkpoint %s", o.Path, c.path); c.damage != "" {
			l.gap = c.damage + ": the log is read from its start, so events may repeat, and rotated files are not read"
		}
	}
	if l.Follower, err = follow.New(o.Path, from, format.MaxLine, blockBytes); err != nil {
		l.checkpoint.unlock()
		return nil, err
	}
	return l, nil
}

func (l *followedLog) close() {
	l.Close()
	l.names.Close()
	l.checkpoint.unlock()
}

func (l *followedLog) position() savedRun {
	return savedRun{Position: l.Position(), Names: l.names.State()}
}

func (l *followedLog) save() (err error) {
	if l.checkpoint != nil {
		_, err = l.checkpoint.save(l.position(), l.state)
	}
	return err
}
