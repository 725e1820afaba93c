//go:build unix

package follow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

const testMaxLine = 100

// A log is a file under test, with a clock of its own so that no test has to wait.
// The clock is in the past, since folders are dated by the real one.
type log struct {
	*testing.T
	root, name string
	follower   *Follower
	clock      time.Time
}

func newLog(t *testing.T) *log {
	l := unfollowed(t, "conn.log")
	l.start(nil)
	return l
}

func unfollowed(t *testing.T, name string) *log {
	return &log{T: t, root: t.TempDir(), clock: time.Date(2023, 11, 14, 12, 0, 0, 0, time.Local), name: name}
}

func (l *log) path(name string) string { return filepath.Join(l.root, name) }

func (l *log) check(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

func (l *log) start(from *Position) {
	var err error
	l.follower, err = newAt(func() time.Time { return l.clock }, l.path(l.name), from, testMaxLine, 1000)
	l.check(err)
	l.Cleanup(l.follower.Close)
}

func (l *log) restart() {
	l.follower.Close()
	l.start(new(l.follower.Position()))
}

// put appends to a file, and dates it by the clock.
func (l *log) put(name, text string) {
	l.check(os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	f, err := os.OpenFile(l.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	l.check(err)
	_, err = f.WriteString(text)
	l.check(errors.Join(err, f.Close(), os.Chtimes(l.path(name), l.clock, l.clock)))
}

// write appends to the file that has the log's name and a suffix, a second later.
func (l *log) write(suffix, text string) {
	l.clock = l.clock.Add(time.Second)
	l.put(l.name+suffix, text)
}

func (l *log) text(name string) string {
	data, err := os.ReadFile(l.path(name))
	l.check(err)
	return string(data)
}

func (l *log) move(from, to string) {
	l.check(os.MkdirAll(filepath.Dir(l.path(to)), 0o700))
	l.check(os.Rename(l.path(from), l.path(to)))
}

func (l *log) remove(name string) { l.check(os.Remove(l.path(name))) }

func (l *log) rename(to string) { l.move(l.name, l.name+to) }

func (l *log) copy(to string) { l.write(to, l.text(l.name)) }

func (l *log) truncate() {
	l.check(os.Truncate(l.path(l.name), 0))
	l.put(l.name, "")
}

// compress replaces a file by a compressed one with a new modification time.
func (l *log) compress(from, to string) {
	l.put(to, compressed(filepath.Ext(to), l.text(from)))
	l.remove(from)
}

func compressed(extension, text string) string {
	var (
		out bytes.Buffer
		w   io.WriteCloser
	)
	switch extension {
	case ".gz":
		w, _ = gzip.NewWriterLevel(&out, gzip.HuffmanOnly)
	case ".zst":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1024))
	case ".xz":
		w, _ = xz.NewWriter(&out)
	case ".lz4":
		w = lz4.NewWriter(&out)
	}
	if _, err := io.WriteString(w, text); errors.Join(err, w.Close()) != nil {
		panic("cannot compress")
	}
	return out.String()
}

// look returns the next block: | stands for a new file, and ! for a gap.
func (l *log) look() (text string, empty bool) {
	b, err := l.follower.Next()
	if l.check(err); b.First {
		return "|", false
	} else if b.Gap != "" {
		l.Log(b.Gap)
		return "!", false
	}
	return string(b.Lines), b.Empty()
}

// drain passes on all that is new, and lets the time go by that this takes.
func (l *log) drain(take func(string)) {
	for idle, looks := 0, 0; idle < 4; looks++ {
		if text, empty := l.look(); looks > 10000 {
			l.Fatal("the follower never comes to rest")
		} else if empty {
			idle, l.clock = idle+1, l.clock.Add(relist/2)
		} else {
			idle = 0
			take(text)
		}
	}
}

func (l *log) expect(want string) {
	l.Helper()
	got := ""
	if l.drain(func(text string) { got += text }); got != want {
		l.Fatalf("got %d bytes, %.200q; want %d, %.200q", len(got), got, len(want), want)
	}
}

// many returns more lines than a mark sums up.
func many(name string) (lines string) {
	for i := range 1000 {
		lines += fmt.Sprintln(name, i)
	}
	return lines
}

func TestWaitsForTheFileAndForWholeLines(t *testing.T) {
	l := newLog(t)
	l.expect("")
	l.write("", "a\nha")
	l.expect("|a\n")
	l.restart()
	l.write("", "lf\n")
	l.expect("half\n")
}

func TestOverlongLineIsCutOnce(t *testing.T) {
	l := newLog(t)
	l.write("", "a\n"+strings.Repeat("x", 5000))
	l.expect("|a\n" + strings.Repeat("x", testMaxLine+1))
	l.restart()
	l.write("", "xxx\nb\n")
	l.expect("b\n")
}

func TestRenamedFileIsDrainedFirst(t *testing.T) {
	l := newLog(t)
	l.write("", "a\n")
	l.expect("|a\n")
	l.rename(".1")
	l.write("", "")
	l.expect("")
	l.write(".1", "late\nunended")
	l.write("", "b\n")
	l.expect("late\nunended|b\n")
}

func TestFileThatIsStillWrittenIsNotLeft(t *testing.T) {
	l := newLog(t)
	l.write("", "a\n")
	l.expect("|a\n")
	l.rename(".1")
	l.write("", "b\n")
	l.put("conn.log.1", "")
	if text, empty := l.look(); !empty {
		t.Fatalf("got %q", text)
	}
	l.put("conn.log.1", "late\n")
	l.expect("late\n|b\n")
}

func TestSeveralRotationsBetweenLooks(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		l := newLog(t)
		l.write("", "#h\na\n")
		l.expect("|#h\na\n")
		l.write("", "b\n")
		l.rename(".3")
		l.write(".2", "#h\nc\n")
		l.write(".1", "#h\nd\n")
		l.write(".bak", "not a rotation\n")
		l.write("", "#h\ne\n")
		if stopped {
			l.restart()
		}
		l.expect("b\n|#h\nc\n|#h\nd\n|#h\ne\n")
		l.restart()
		l.expect("")
	}
}

func TestFilesOfOneInstantGoByTheTrendOfTheirNames(t *testing.T) {
	for _, names := range [][]string{{".8", ".9", ".10"}, {".10", ".9", ".8"}} {
		l := newLog(t)
		l.write(names[0], "a\n")
		l.write(names[1], "b\n")
		l.clock = l.clock.Add(-time.Second)
		l.write(names[2], "c\n")
		l.expect("|a\n|b\n|c\n")
	}
}

func TestEarlierRotationsAreNotRead(t *testing.T) {
	l := newLog(t)
	l.write(".2", "old\n")
	l.clock = l.clock.Add(time.Hour)
	l.write(".1", "just now\n")
	l.write("", "a\n")
	l.start(nil)
	l.expect("|a\n")
	l.compress("conn.log.2", "conn.log.3.gz")
	l.compress("conn.log.1", "conn.log.2.gz")
	l.rename(".1")
	l.write("", "b\n")
	l.expect("|b\n")
}

func TestCopyAndTruncate(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		l := newLog(t)
		l.write("", many("a"))
		l.expect("|" + many("a"))
		l.write("", "unread\n")
		l.copy(".1")
		l.truncate()
		l.write("", many("longer than before"))
		if stopped {
			l.restart()
		}
		l.expect("unread\n|" + many("longer than before"))
	}
}

func TestCopyThatEndsBeforeThePlaceIsNotRead(t *testing.T) {
	l := newLog(t)
	l.write("", many("a"))
	l.copy(".1")
	l.write("", "after the copy\n")
	l.expect("|" + many("a") + "after the copy\n")
	l.truncate()
	l.write("", "b\n")
	l.expect("|b\n")
}

func TestHoleOfAWriterThatDoesNotAppend(t *testing.T) {
	l := newLog(t)
	l.write("", many("a"))
	l.expect("|" + many("a"))
	l.truncate()
	hole := strings.Repeat("\x00", len(many("a")))
	l.write("", hole+"b\n")
	l.expect("!|b\n")

	// All the files now start with zeros.
	l.copy(".2")
	l.write(".1", hole+"\x00\x00c\n")
	l.truncate()
	l.write("", hole+"\x00\x00\x00\x00d\n")
	l.expect("|c\n|d\n")
}

func TestGaps(t *testing.T) {
	l := newLog(t)
	l.write("", "a\n")
	l.expect("|a\n")
	l.restart()
	l.truncate() // as a new file with the old inode would be
	l.write("", "b\nc\n")
	l.expect("!|b\nc\n")

	l.restart()
	l.rename(".2")
	l.write(".1.gz", "damaged")
	l.write("", "d\n")
	l.expect("")
	l.clock = l.clock.Add(compressTimeout)
	l.expect("!|d\n")
}

func TestRotatedFileThatMayNotBeReadIsAGap(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may read every file")
	}
	l := newLog(t)
	l.write(".2", "a\n")
	l.check(os.Chmod(l.path("conn.log.2"), 0))
	l.write(".1", "b\n")
	l.expect("!|b\n")
}
