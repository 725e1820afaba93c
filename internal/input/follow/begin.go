package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// confirmed reports whether a gap has lasted long enough to be real.
func (f *Follower) confirmed(gap string) bool {
	if f.suspected.IsZero() || gap != f.suspicion {
		f.suspected, f.suspicion = f.now(), gap
	}
	return !f.moved && f.now().Sub(f.suspected).Abs() >= settle
}

// find looks for the current file, after a restart or a truncation, and gives it up
// if it is gone. Again says that there is more to do at once.
func (f *Follower) find() (b Block, again bool) {
	if f.paused() {
		return Block{}, false
	}
	m, files := f.at.Current, f.list()
	was := *m
	if f.use(f.search(files)); f.file != nil {
		gap := f.mistaken(files, was)
		if gap != "" && !f.confirmed(gap) {
			f.use(nil)
			*m = was
			return Block{}, false
		}
		f.suspected, f.reported = time.Time{}, f.reported || gap != ""
		return Block{Gap: gap}, gap == ""
	}
	if slices.ContainsFunc(files, func(e *entry) bool {
		return e.decompress != nil && f.age(e) < compressTimeout && (e.err != nil || m.starts(e.start) && f.isCutShort(e))
	}) {
		f.pause(relist)
		return Block{}, false
	}
	gap := fmt.Sprintf("the log was truncated or deleted, and no full copy is found: whatever came after its byte %d is missed", m.Offset)
	if !f.confirmed(gap) {
		return Block{}, false
	}
	// Lines that came between the copying and the truncation may have been read.
	if short := f.lastForm(files, *m); short != nil && f.size <= m.Offset && !f.isCutShort(short) {
		f.finish()
		f.suspected = time.Time{}
		return Block{}, true
	}
	return f.giveUp(gap), false
}

// isCutShort reports whether a compressed file is damaged or not yet complete.
func (f *Follower) isCutShort(e *entry) bool {
	file, err := e.open()
	defer file.close()
	if err != nil || e.decompress == nil {
		return err != nil
	}
	_, err = file.ReadAt(make([]byte, 1), f.at.Current.Offset)
	return err != nil && !errors.Is(err, io.EOF)
}

// begin starts on the oldest file that has anything unread in it.
func (f *Follower) begin() (b Block, again bool) {
	if f.paused() {
		return Block{}, false
	}
	files := f.list()
	next, m := f.successor(files)
	var previous *entry
	if len(f.at.Done) > 0 && next != nil {
		last := f.at.Done[len(f.at.Done)-1]
		if previous = f.lastForm(files, last); previous == nil {
			if found := f.discover(last); found != nil {
				files = f.list()
				next, m = f.successor(files)
				previous = cmp.Or(f.lastForm(files, last), found)
			}
		}
	}
	switch {
	case f.moved:
		return Block{}, false
	case next == nil:
		f.pause(settle)
		_, err := os.Stat(f.path)
		return f.wait(err), false
	case next.err != nil && next.live:
		f.pause(settle)
		return f.wait(next.err), false
	case next.err != nil && next.decompress != nil && f.age(next) < compressTimeout:
		f.pause(relist)
		return Block{}, false
	case next.err != nil:
		f.at.Current = &m
		return f.giveUp(fmt.Sprintf("%s is left unread: %v", next.path, next.err)), false
	}
	gap, sequence := f.missing(files, previous, next)
	// A file that is about to get its number may then show that another is missing.
	if gap == "" && previous != nil && previous.numbered && !next.numbered && !next.live && !f.confirmed(next.path) {
		return Block{}, false
	}
	if gap != "" && m.Offset == 0 {
		if !f.confirmed(gap) {
			return Block{}, false
		}
		f.at.Sequence.Reported, f.suspected = true, time.Time{}
		return Block{Gap: gap}, false
	}
	if f.use(f.reopen(next, &m)); f.file == nil {
		return Block{}, false
	}
	if m.Offset > 0 {
		f.at.Done = slices.DeleteFunc(f.at.Done, func(done Mark) bool { return done.Offset == m.Offset && done.Tail == m.Tail })
	} else {
		f.reported, f.at.Sequence = f.at.Sequence.Reported, sequence
		f.raiseFloor(sequence.From)
		f.advance(files, next)
	}
	f.at.Current, f.trouble, f.suspected = &m, "", time.Time{}
	return Block{First: m.Offset == 0}, m.Offset > 0
}

// wait notes why there is nothing to read, unless it has already.
func (f *Follower) wait(err error) Block {
	if err == nil || err.Error() == f.trouble {
		return Block{}
	}
	if f.trouble = err.Error(); errors.Is(err, fs.ErrNotExist) {
		return Block{Note: "waiting for the file to appear"}
	}
	return Block{Note: "waiting until the file can be read: " + f.trouble}
}
