package follow

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// mostDone is how many finished files are remembered, beyond those that could be taken for unread.
	mostDone = 64
	// writeSkew is how much earlier than a file its successor may have been last
	// written, since a writer's threads do not all move on at once.
	writeSkew = 2 * time.Second
)

// list returns the log's files, the oldest first. It sets f.moved if they would not hold still.
func (f *Follower) list() []*entry {
	// A listing can miss a file that is being moved, so it is taken until it repeats. The
	// live file is fingerprinted first: any copy made before its truncation is then listed.
	same := func(a, b *entry) bool { return a.path == b.path && os.SameFile(a.FileInfo, b.FileInfo) }
	f.moved = false
	var live, files []*entry
	for try := 0; ; try++ {
		earlier := slices.Concat(files, live)
		if live = nil; !f.named.direct {
			if info, err := os.Stat(f.path); err == nil {
				live = []*entry{f.load(&entry{path: f.path, FileInfo: info, live: true})}
			}
		}
		if files = f.rotated(); try > 0 && slices.EqualFunc(slices.Concat(files, live), earlier, same) {
			break
		} else if try == 10 {
			f.moved = true
			break
		}
	}
	files = f.withoutThreads(files)
	f.sort(files)
	// The path may be a link to one of the others.
	if len(live) > 0 && slices.ContainsFunc(files, func(e *entry) bool { return os.SameFile(e.FileInfo, live[0].FileInfo) }) {
		return files
	}
	return append(files, live...)
}

// withoutThreads drops eve.1.json and its like, which are the logs of Suricata's threads,
// unless such a name has been seen to hold what was read here, or to be compressed.
func (f *Follower) withoutThreads(files []*entry) []*entry {
	doubtful := func(e *entry) bool { return e.numbered && e.infix && f.family.extension == ".json" }
	f.at.Renumbered = f.at.Renumbered || slices.ContainsFunc(files, func(e *entry) bool {
		return doubtful(e) && (e.decompress != nil || f.markOf(e) != nil || f.at.Current != nil && f.at.Current.starts(e.start))
	})
	return slices.DeleteFunc(files, func(e *entry) bool { return !f.at.Renumbered && doubtful(e) })
}

// sort orders files by their stamps or numbers. Modification times, which compression
// may reset, only decide between files whose names cannot be compared.
func (f *Follower) sort(files []*entry) {
	slices.SortFunc(files, func(a, b *entry) int { return cmp.Or(a.ModTime().Compare(b.ModTime()), cmp.Compare(a.path, b.path)) })
	sortAmong(files, func(e *entry) bool { return e.from != 0 }, func(a, b *entry) int { return cmp.Compare(a.from, b.from) })
	numbered := func(e *entry) bool { return e.numbered }
	sortAmong(files, numbered, func(a, b *entry) int { return b.number - a.number })
	// Numbers fall with time, as logrotate's do, unless the files show them to rise.
	trend := 0
	var last *entry
	for _, e := range files {
		if !e.numbered {
			continue
		}
		if last != nil && last.number != e.number {
			trend += cmp.Or(compare(f.isUnread(e), f.isUnread(last)), compare(e.decompress == nil, last.decompress == nil), e.ModTime().Compare(last.ModTime()))
		}
		last = e
	}
	if f.rising = trend < 0; f.rising {
		sortAmong(files, numbered, func(a, b *entry) int { return a.number - b.number })
	}
}

// sortAmong sorts the chosen files within the places that they have.
func sortAmong(files []*entry, chosen func(*entry) bool, order func(a, b *entry) int) {
	sorted := slices.DeleteFunc(slices.Clone(files), func(e *entry) bool { return !chosen(e) })
	slices.SortStableFunc(sorted, order)
	for i, e := range files {
		if chosen(e) {
			files[i], sorted = sorted[0], sorted[1:]
		}
	}
}

// compare puts false before true.
func compare(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// isRecent reports whether a file has content, and is not so old that it must have been
// dealt with. Only such files are opened.
func (f *Follower) isRecent(e *entry) bool {
	return e.Size() > 0 && (e.live || e.ModTime().UnixNano() >= f.at.Since && (e.from == 0 || e.from >= f.at.Floor))
}

// markOf returns the mark of the current or finished file that e is a form of, or nil.
func (f *Follower) markOf(e *entry) *Mark {
	if f.load(e).start.HeadSize == 0 {
		return nil
	}
	if m := f.at.Current; m != nil && m.covers(e.start) {
		return m
	}
	for i := range slices.Backward(f.at.Done) {
		if f.at.Done[i].covers(e.start) {
			return &f.at.Done[i]
		}
	}
	return nil
}

func (f *Follower) isUnread(e *entry) bool {
	return f.isRecent(e) && f.markOf(e) == nil && e.start.HeadSize > 0
}

// isRedundant reports whether another of the files holds the same and is better to read:
// a copy or a compressed file may still be being written.
func (f *Follower) isRedundant(e *entry, files []*entry) bool {
	return !e.live && slices.ContainsFunc(files, func(other *entry) bool {
		twin := (e.from != 0 || e.numbered) && e.from == other.from && e.numbered == other.numbered && e.number == other.number
		if other == e || !twin && !f.isRecent(other) || f.load(other).err != nil {
			return false
		}
		if e.err != nil {
			return twin && e.decompress != nil && other.decompress == nil
		}
		short := e.start.HeadSize < headBytes && bytes.HasPrefix(other.start.head, e.start.head)
		return (short || other.start.covers(e.start)) && cmp.Or(
			other.start.HeadSize-e.start.HeadSize, len(other.start.Lines)-len(e.start.Lines), compare(other.live, e.live),
			compare(other.decompress == nil, e.decompress == nil), cmp.Compare(other.Size(), e.Size())) > 0
	})
}

// reopen opens a file at a mark, which it brings up to date, or returns nil.
func (f *Follower) reopen(e *entry, m *Mark) *logFile {
	file, err := e.open()
	if err != nil {
		f.moved = f.moved || errors.Is(err, errMoved)
		return nil
	}
	start, err := file.fingerprint()
	if err != nil || !e.start.starts(start) {
		f.moved = true
	} else if m.starts(start) && m.fits(file) {
		m.renew(start)
		m.Inode = e.start.Inode
		return file
	}
	file.close()
	return nil
}

// successor returns the oldest file with something unread in it, and where that starts.
func (f *Follower) successor(files []*entry) (*entry, Mark) {
	for _, e := range files {
		if !f.isRecent(e) {
			continue
		}
		m := f.markOf(e)
		if e.start.HeadSize == 0 || m != nil && m == f.at.Current && !e.live {
			continue
		}
		// A writer may come back to a file that was left, or the log be replaced by a longer copy.
		if m != nil && m != f.at.Current && m.Offset > 0 && m.distinctive() && e.decompress == nil && e.Size() > m.Offset && (!e.live || f.lastForm(files, *m) == nil) {
			rest := *m
			if file := f.reopen(e, &rest); file != nil {
				file.close()
				return e, rest
			}
		}
		if e.live || m == nil && !f.isRedundant(e, files) {
			return e, e.start.Mark
		}
	}
	return nil, Mark{}
}

// lastForm returns the last of the rotated files that holds what is marked, or nil.
func (f *Follower) lastForm(files []*entry, m Mark) *entry {
	var shorter *entry
	for _, e := range slices.Backward(files) {
		if !e.live && (e.numbered || f.isRecent(e)) && m.covers(f.load(e).start) {
			if len(e.start.Lines) >= len(m.Lines) {
				return e
			}
			shorter = cmp.Or(shorter, e)
		}
	}
	// A file with only a header is a shorter copy of every other.
	if shorter != nil && slices.ContainsFunc(f.at.Done, func(other Mark) bool { return len(other.Lines) < len(m.Lines) && other.covers(shorter.start) }) {
		return nil
	}
	return shorter
}

// search opens the current file in whatever form it has now, or returns nil.
func (f *Follower) search(files []*entry) *logFile {
	m := f.at.Current
	others := Follower{at: Position{Done: f.at.Done}}
	for _, e := range files {
		if !f.isRecent(e) || !m.starts(f.load(e).start) {
			continue
		}
		// A mark that is all header fits every file, and the oldest unread one is then meant.
		if !m.distinctive() && !e.live && others.markOf(e) != nil || f.isRedundant(e, files) {
			continue
		}
		if file := f.reopen(e, m); file != nil {
			return file
		}
	}
	// What was redundant beside a file that turned out too short may still do.
	for _, e := range files {
		if m.distinctive() && f.isRecent(e) && m.starts(e.start) && f.isRedundant(e, files) {
			if file := f.reopen(e, m); file != nil {
				return file
			}
		}
	}
	if e := f.discover(*m); e != nil {
		return f.reopen(e, m)
	}
	return nil
}

// advance moves Since up to the files that are still to be read, and forgets finished
// ones that it leaves behind.
func (f *Follower) advance(files []*entry, next *entry) {
	now := f.now().UnixNano()
	oldest := min(next.ModTime().UnixNano(), now)
	for _, e := range files {
		if e.live || f.isUnread(e) {
			oldest = min(oldest, e.ModTime().UnixNano())
		}
	}
	f.at.Since = min(max(f.at.Since, oldest-int64(writeSkew)), now-int64(writeSkew))
	f.forget(files)
}

func (f *Follower) forget(files []*entry) {
	old := max(len(f.at.Done)-mostDone, 0)
	f.at.Done = slices.Concat(slices.DeleteFunc(f.at.Done[:old], func(m Mark) bool {
		return !slices.ContainsFunc(files, func(e *entry) bool { return e.loaded && f.isRecent(e) && m.covers(e.start) })
	}), f.at.Done[old:])
}

// raiseFloor takes in the stamp of a file that has been dealt with. The margin of a day
// allows for changes of time zone.
func (f *Follower) raiseFloor(stamp int64) {
	if stamp != 0 {
		f.at.Floor = min(stamp, f.now().Unix()) - day
	}
}

// skipRotated sets the files aside that were rotated before the first start.
func (f *Follower) skipRotated() {
	f.at.Since = f.now().Add(-writeSkew).UnixNano()
	files := f.list()
	for try := 0; f.moved && try < 10; try++ {
		files = f.list()
	}
	first := len(files)
	if f.named.direct {
		first = slices.IndexFunc(files, func(e *entry) bool {
			return f.named.from != 0 && e.from >= f.named.from || filepath.Base(e.path) == filepath.Base(f.path)
		})
	} else if info, err := os.Stat(f.path); err == nil {
		first = slices.IndexFunc(files, func(e *entry) bool { return os.SameFile(info, e.FileInfo) })
	} else if errors.Is(err, fs.ErrNotExist) && first > 0 && files[first-1].direct && filepath.Dir(files[first-1].path) == f.homes()[0] {
		first--
	}
	if first < 0 {
		first = len(files)
	}
	for _, e := range files[first:] {
		f.at.Since = min(f.at.Since, e.ModTime().Add(-writeSkew).UnixNano())
	}
	f.at.Sequence.begin(files[:first], f.now())
	for i, e := range files[:first] {
		if f.raiseFloor(e.from); !f.isRecent(e) && i < first-mostDone || f.load(e).start.HeadSize == 0 {
			continue
		}
		// A copy that awaits the log's truncation is not an earlier rotation.
		if !slices.ContainsFunc(files[first:], func(later *entry) bool { return f.load(later).start.covers(e.start) }) {
			f.at.Done = append(f.at.Done, e.start.Mark)
		}
	}
}
