// Package follow reads the lines of a log that is being written and rotated.
//
// A log is a series of files, of which only the last is written. Rotation renames,
// copies, moves and compresses them, so a file is known by its content: names only say
// which files to look at, and in what order. Each is read to its end, in whatever form
// it has by then, before the next is begun. A [Position] lets that go on after a restart.
package follow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// settle is how long a renamed file must have been left alone before it counts as
	// finished: its writer goes on with it until it is told of the rotation. A gap must
	// last as long, since a rotation that is under way can look like one.
	settle = 250 * time.Millisecond
	// relist is the pause between listings that find nothing new.
	relist = time.Second
	// compressTimeout is how long a compressor may pause before its file counts as damaged.
	compressTimeout = 10 * time.Second
	// shortestRotation is the least time that a file is taken to be written for.
	shortestRotation = time.Minute
)

// A Position is all that a Follower needs to go on. Its fields are a stored format, and
// older checkpoints have only the first three.
type Position struct {
	// Current is nil between two files.
	Current *Mark
	// A rotated file is unread if it was last written at Since or later, in Unix
	// nanoseconds, and is not among the Done.
	Since int64
	Done  []Mark
	// Floor, in Unix seconds, rules out files with an earlier stamp, whenever they were written.
	Floor int64
	// Folders have held the log or its rotated files.
	Folders []string
	// Renumbered says that names such as eve.1.json are rotations of this log.
	Renumbered bool
	Sequence   Sequence
}

// A Block is what one look at the log found. It is empty if there is nothing new.
type Block struct {
	// Lines are valid until the next call. Only a file's last may lack its line end.
	Lines []byte
	// First says that a new file begins. Such a Block has no Lines.
	First bool
	// Gap, if set, says why lines may have been missed, and Note is other news.
	Gap, Note string
}

// Empty reports whether there was nothing new.
func (b Block) Empty() bool { return len(b.Lines) == 0 && !b.First && b.Gap == "" && b.Note == "" }

// A Follower reads one log. It is for one goroutine.
type Follower struct {
	path   string
	family family
	// named is the label of the path's own name.
	named   label
	maxLine int
	now     func() time.Time
	at      Position
	// file is that of at.Current, or nil if it is yet to be found.
	file *logFile
	// size is the most that the current file was seen to have.
	size int64
	// moved says that files changed during the last listing, and rising that their numbers rise with time.
	moved, rising bool
	fingerprints  map[version]fingerprint
	// listAt is when to list the folders again, and suspected when the gap of suspicion was first seen.
	listAt, suspected time.Time
	suspicion         string
	// caughtUp is until when the current file was watched without a break.
	caughtUp time.Time
	// reported says that a gap before the current file has been reported.
	reported bool
	// trouble is the last reason for waiting that was noted.
	trouble string
	buffer  []byte
}

// New follows path from a saved Position or, if that is nil, from the start of the
// file, which need not exist yet. Of a line that is longer than maxLine bytes, only
// a start is passed on that is too long as well. Blocks have at most blockSize bytes,
// which must be more than that.
func New(path string, from *Position, maxLine, blockSize int) (*Follower, error) {
	return newAt(time.Now, path, from, maxLine, blockSize)
}

func newAt(now func() time.Time, path string, from *Position, maxLine, blockSize int) (*Follower, error) {
	live, err := openLog(path, nil)
	if live.close(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := &Follower{maxLine: maxLine, now: now, fingerprints: map[version]fingerprint{}, buffer: make([]byte, tailBytes+blockSize)}
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if f.family, f.named = familyOf(filepath.Base(path)); from != nil {
		f.at = from.clone()
	} else {
		f.skipRotated()
	}
	return f, nil
}

// clone shares the Lines of the marks, which are never changed in place.
func (p *Position) clone() Position {
	c := *p
	if c.Done, c.Folders = slices.Clone(p.Done), slices.Clone(p.Folders); p.Current != nil {
		c.Current = new(*p.Current)
	}
	return c
}

// Position returns the place after the last Block.
func (f *Follower) Position() Position { return f.at.clone() }

// Backlog returns how many bytes of the current file are known and not yet read.
func (f *Follower) Backlog() int64 {
	switch {
	case f.at.Current == nil:
		return 0
	case f.file != nil && f.file.decompress != nil:
		return f.file.remaining(f.at.Current.Offset)
	}
	return max(f.size-f.at.Current.Offset, 0)
}

// Close closes the file.
func (f *Follower) Close() { f.use(nil) }

func (f *Follower) use(file *logFile) {
	f.file.close()
	f.file = file
}

func (f *Follower) age(file fs.FileInfo) time.Duration { return f.now().Sub(file.ModTime()).Abs() }

// Next returns what is new, without waiting.
func (f *Follower) Next() (Block, error) {
	for listed := false; ; {
		if f.file == nil {
			listed = true
			step := f.find
			if f.at.Current == nil {
				step = f.begin
			}
			if b, again := step(); !again {
				return b, nil
			}
			continue
		}
		info, err := f.file.Stat()
		if err != nil {
			return Block{}, err
		}
		// A mark that is all header would not show that the log has been copied and begun anew.
		if !listed && f.at.Current.mayBeHeader() && info.Size() > f.size && f.isLive(info) {
			f.use(nil)
			continue
		}
		lines, more, err := f.read(info, false)
		// The order matters: only a file that was finished before it was read has no more.
		finished := err == nil && !more && f.isFinished(info)
		if finished {
			lines, more, err = f.read(info, true)
		}
		switch {
		case errors.Is(err, errRewritten):
			f.use(nil)
		case err != nil && f.file.decompress != nil && f.age(info) < compressTimeout:
			f.use(nil)
			f.pause(relist)
			return Block{}, nil
		case err != nil && f.file.decompress != nil:
			return f.giveUp(fmt.Sprintf("%s is damaged after byte %d of its content (%v): the rest is missed", f.file.Name(), f.at.Current.Offset, err)), nil
		case err != nil || len(lines) > 0:
			return Block{Lines: lines}, err
		case more:
		case finished && f.size > f.at.Current.Offset:
			return f.giveUp(fmt.Sprintf("the log was truncated, and its copy lacks at least %d bytes that were not read", f.size-f.at.Current.Offset)), nil
		case finished:
			f.finish()
		default:
			if !f.wasAway() || f.isLive(info) {
				f.caughtUp = f.now()
			}
			return Block{}, nil
		}
	}
}

// pause puts the next listing off.
func (f *Follower) pause(d time.Duration) { f.listAt = f.now().Add(d) }

func (f *Follower) paused() bool {
	left := f.listAt.Sub(f.now())
	return left > 0 && left <= relist
}

// wasAway reports whether a whole file may have come and gone unseen.
func (f *Follower) wasAway() bool { return f.now().Sub(f.caughtUp) > shortestRotation }

// isLive reports whether a file is at the followed path, which rotation will take from it.
func (f *Follower) isLive(file fs.FileInfo) bool {
	live, err := os.Stat(f.path)
	return err == nil && !f.named.direct && os.SameFile(file, live)
}

// isFinished reports whether the writer has moved on from the current file.
func (f *Follower) isFinished(own fs.FileInfo) bool {
	if f.file.decompress != nil {
		return true
	}
	if f.isLive(own) || f.age(own) < settle || f.paused() {
		return false
	}
	f.trace()
	files := f.list()
	after := slices.IndexFunc(files, func(e *entry) bool { return os.SameFile(own, e.FileInfo) }) + 1
	// An empty successor may have been made by logrotate, for a writer that is yet to hear of it.
	if slices.ContainsFunc(files[after:], func(e *entry) bool {
		return e.live && e.Size() > 0 || f.isUnread(e) && e.err == nil && !f.isRedundant(e, files)
	}) {
		return true
	}
	if f.pause(relist); len(files) > 0 && files[len(files)-1].live {
		f.pause(settle)
	}
	return false
}

var errRewritten = errors.New("the file no longer holds what was read from it")

// read returns the next whole lines, and at the end of a finished file a last part
// of one. More says that it moved on, even if it has no lines to show for that.
func (f *Follower) read(info fs.FileInfo, finished bool) (lines []byte, more bool, err error) {
	m, plain := *f.at.Current, f.file.decompress == nil
	// One read takes the lines with what precedes them, so no truncation can come between.
	before := int(min(m.Offset, tailBytes))
	n, err := f.file.ReadAt(f.buffer[:before+len(f.buffer)-tailBytes], m.Offset-int64(before))
	ended := errors.Is(err, io.EOF)
	if ended {
		err = nil
	}
	if err != nil && (plain || n < before) {
		return nil, false, err
	}
	if n < before || sum(f.buffer[:before]) != m.Tail {
		return nil, false, errRewritten
	}
	lines, taken := m.cut(f.buffer[before:n], f.maxLine, finished && ended)
	// A hole may be gigabytes long, so the start behind it is checked only while the tail says too little.
	if plain && len(lines) > 0 && (m.Head != holeSum || !m.distinctive() || before == 0 || f.buffer[0] == 0) {
		start, err := f.file.fingerprint()
		if err != nil {
			return nil, false, err
		} else if !m.starts(start) {
			return nil, false, errRewritten
		}
		m.renew(start)
	}
	if plain && !ended {
		f.size = max(f.size, info.Size())
	} else if plain {
		f.size = max(f.size, m.Offset+int64(n-before))
	}
	if taken == 0 {
		return nil, false, err
	}
	m.Offset += int64(taken)
	m.Tail = sum(f.buffer[max(before+taken-tailBytes, 0) : before+taken])
	*f.at.Current = m
	return lines, true, nil
}

// finish leaves the current file behind.
func (f *Follower) finish() {
	f.at.Done = append(f.at.Done, *f.at.Current)
	f.at.Current, f.size, f.listAt = nil, 0, time.Time{}
	f.use(nil)
}

// giveUp leaves the current file behind unfinished.
func (f *Follower) giveUp(gap string) Block {
	f.finish()
	f.at.Sequence.Reported, f.suspected = true, time.Time{}
	return Block{Gap: gap}
}
