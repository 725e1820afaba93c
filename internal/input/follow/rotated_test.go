//go:build unix

package follow

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

// interrupted runs a test with a follower that is stalled, and with one that is stopped.
// The test calls resume once it has rotated the log.
func interrupted(t *testing.T, name string, test func(l *log, resume func())) {
	t.Run("stalled", func(t *testing.T) { test(unfollowed(t, name), func() {}) })
	t.Run("stopped", func(t *testing.T) {
		l := unfollowed(t, name)
		test(l, l.restart)
	})
}

// begun leaves the follower in the middle of a first file, whose rest is "unread\n".
func (l *log) begun(name string) {
	l.put(name, many("a"))
	l.start(nil)
	l.expect("|" + many("a"))
	l.put(name, "unread\n")
}

func TestRotatedAndCompressedTwice(t *testing.T) {
	for _, extension := range []string{".gz", ".zst", ".xz", ".lz4"} {
		interrupted(t, "conn.log", func(l *log, resume func()) {
			l.begun("conn.log")
			l.compress("conn.log", "conn.log.2"+extension)
			l.write("", many("b"))
			l.compress("conn.log", "conn.log.1"+extension)
			l.write("", "c\n")
			resume()
			l.expect("unread\n|" + many("b") + "|c\n")
		})
	}
}

func TestBzip2(t *testing.T) {
	l := newLog(t)
	l.write(".1.bz2", "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x63\x3e\xd6\xe2\x00\x00\x00\xc1\x00\x00\x10\x20\x00\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x06\x33\xed\x6e\x20")
	l.write("", "b\n")
	l.expect("|a\n|b\n")
}

func TestCopyThatIsCompressedAtOnce(t *testing.T) {
	interrupted(t, "conn.log", func(l *log, resume func()) {
		l.begun("conn.log")
		l.copy(".1")
		l.truncate()
		l.compress("conn.log.1", "conn.log.1.gz")
		l.write("", many("b"))
		resume()
		l.expect("unread\n|" + many("b"))
	})
}

func TestResumesInsideACompressedFile(t *testing.T) {
	l := newLog(t)
	l.write(".1.gz", compressed(".gz", many("a")))
	l.write("", "b\n")
	got := ""
	for range 20 {
		text, _ := l.look()
		if got += text; strings.Contains(text, "a 500\n") && l.follower.Backlog() == 0 {
			t.Error("no backlog")
		}
		l.restart()
	}
	if want := "|" + many("a") + "|b\n"; got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestCompressedFileThatIsStillWritten(t *testing.T) {
	whole := compressed(".zst", many("b"))
	for _, size := range []int{0, 20, len(whole) - 20} {
		for _, original := range []bool{true, false} {
			if size == 0 && !original {
				continue
			}
			l := newLog(t)
			l.write(".1.zst", whole[:size])
			if original {
				l.write(".1", many("b"))
			}
			l.write("", "c\n")
			got := ""
			l.drain(func(text string) { got += text })
			l.write(".1.zst", whole[size:])
			l.expect(strings.TrimPrefix("|"+many("b")+"|c\n", got))
		}
	}
}

func TestCompressedFileThatStaysCutShortIsAGap(t *testing.T) {
	l := newLog(t)
	whole := compressed(".gz", many("b"))
	l.write(".1.gz", whole[:len(whole)-4])
	l.write("", "c\n")
	l.clock = l.clock.Add(compressTimeout)
	l.expect("|" + many("b") + "!|c\n")
}

func (l *log) linkCurrent(target string) {
	l.check(os.MkdirAll(l.path(target), 0o700))
	l.check(os.MkdirAll(l.path("logs"), 0o700))
	l.check(os.Symlink(l.path(target), l.path("logs/current")))
}

func TestZeekControlArchive(t *testing.T) {
	for _, name := range []string{"logs/current/conn.log", "spool/zeek/conn.log"} {
		interrupted(t, name, func(l *log, resume func()) {
			l.linkCurrent("spool/zeek")
			l.begun("spool/zeek/conn.log")
			// The later hour is the first to be compressed, and the newest still waits.
			l.put("logs/2023-11-15/conn.00:00:00-01:00:00.log.gz", compressed(".gz", many("b")))
			l.put("logs/2023-11-15/conn-summary.00:00:00-01:00:00.log.gz", compressed(".gz", "other\n"))
			l.put("spool/zeek/conn.2023-11-15-01-00-00.log", "c\n")
			l.clock = l.clock.Add(time.Minute)
			l.compress("spool/zeek/conn.log", "logs/2023-11-14/conn.23:00:00-00:00:00.log.gz")
			l.write("", "d\n")
			resume()
			l.expect("unread\n|" + many("b") + "|c\n|d\n")
		})
	}
}

func TestZeekControlRestartOnAnotherNode(t *testing.T) {
	interrupted(t, "logs/current/conn.log", func(l *log, resume func()) {
		l.linkCurrent("spool/zeek")
		l.begun("spool/zeek/conn.log")
		l.move("spool/zeek", "spool/tmp/post-terminate-standalone-2023-11-14-12-00-00-77-crash")
		l.remove("logs/current")
		resume()
		l.expect("unread\n")
		l.linkCurrent("spool/logger")
		l.write("", "b\n")
		l.expect("|b\n")
	})
}

func TestOldArchivesAreLeftAlone(t *testing.T) {
	l := unfollowed(t, "logs/current/conn.log")
	l.linkCurrent("spool/zeek")
	archive := func(days int) string {
		return "logs/" + l.clock.AddDate(0, 0, -days).Format(time.DateOnly) + "/conn.00:00:00-01:00:00.log.gz"
	}
	for days := range 100 {
		l.put(archive(days), compressed(".gz", fmt.Sprintln("old", days)))
	}
	l.clock = l.clock.Add(time.Minute)
	l.begun("spool/zeek/conn.log")
	for days := range 100 { // as a restored backup would be
		l.put(archive(days), "")
	}
	l.compress("spool/zeek/conn.log", "logs/2023-11-14/conn.01:00:00-02:00:00.log.gz")
	l.write("", "b\n")
	l.expect("unread\n|b\n")
	if files := l.follower.list(); len(files) > 5 {
		t.Errorf("%d files are listed", len(files))
	}
}

func TestRenumberedBeforeTheExtension(t *testing.T) {
	for _, name := range []string{"json_streaming_conn.log", "eve.json"} {
		interrupted(t, name, func(l *log, resume func()) {
			l.begun(name)
			l.move(name, strings.Replace(name, ".", ".2.", 1))
			l.put(strings.Replace(name, ".", ".1.", 1), "b\n")
			l.write("", "c\n")
			resume()
			l.expect("unread\n|b\n|c\n")
		})
	}
}

func TestOtherLogsAreNotRead(t *testing.T) {
	interrupted(t, "here/eve.json", func(l *log, resume func()) {
		l.begun("here/eve.json")
		for _, name := range []string{"here/eve.1.json", "here/eve.2.json", "here/eth1/eve.json", "here/eth1/eve.json.1", "here/eth2/eve-2023-11-14-12:00.json", "there/eve.json.1"} {
			l.put(name, many(name))
		}
		l.rename(".1")
		l.write("", "b\n")
		resume()
		l.expect("unread\n|b\n")
	})
}

func TestSuricataFamily(t *testing.T) {
	for _, name := range []string{"eve-2023-11-14-01:00.json", "eve.json"} {
		interrupted(t, name, func(l *log, resume func()) {
			l.put("eve-2023-11-14-00:00.json", "earlier\n")
			l.begun("eve-2023-11-14-01:00.json")
			l.put("eve-2023-11-14-02:00.json", "b\n")
			l.put("eve-2023-11-14-03:00.json", "c\n")
			resume()
			l.expect("unread\n|b\n|c\n")
			l.put("eve-2023-11-14-03:00.json", "d\n")
			l.expect("d\n")
		})
	}
}

func TestNamedFileOfAFamilyIsTheFirst(t *testing.T) {
	l := unfollowed(t, "eve-2023-11-14-01:00.json")
	for hour := range 3 {
		l.put(fmt.Sprintf("eve-2023-11-14-%02d:00.json", hour), fmt.Sprintln(hour))
		l.clock = l.clock.Add(time.Hour)
	}
	l.start(nil)
	l.expect("|1\n|2\n")
}

func TestOlddir(t *testing.T) {
	for _, folder := range []string{"log/zeek/old/", "log/old/"} {
		interrupted(t, "log/zeek/conn.log", func(l *log, resume func()) {
			l.begun(l.name)
			l.compress(l.name, folder+"conn.log.2.gz")
			l.put(folder+"conn.log.1", "b\n")
			l.write("", "c\n")
			resume()
			l.expect("unread\n|b\n|c\n")
		})
	}
}

func TestDistantOlddirIsLearnt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells where an open file went")
	}
	l := unfollowed(t, "var/log/conn.log")
	l.begun(l.name)
	l.move(l.name, "srv/old/conn.log.1")
	l.compress("srv/old/conn.log.1", "srv/old/conn.log.1.gz")
	l.write("", "b\n")
	l.expect("unread\n|b\n")
	l.move("srv/old/conn.log.1.gz", "srv/old/conn.log.2.gz")
	l.write("", "c\n")
	l.compress(l.name, "srv/old/conn.log.1.gz")
	l.restart()
	l.expect("c\n")
}

func TestFileIsFoundUnderAnyName(t *testing.T) {
	l := unfollowed(t, "conn.log")
	l.begun("conn.log")
	l.move("conn.log", "yesterday")
	l.write("", "b\n")
	l.restart()
	l.expect("unread\n|b\n")
}

func TestMissingMiddleFileIsAGap(t *testing.T) {
	const zeek = "2023-11-14/conn."
	for _, c := range []struct{ first, next, want string }{
		{"conn.log.3", "conn.log.1", "!"},
		{"conn.log.3", "conn.log.2", ""}, // and then a gap before the live file
		{zeek + "01:00:00-02:00:00.log", zeek + "03:00:00-04:00:00.log", "!"},
		{zeek + "01:00:00-01:30:00.log", zeek + "01:35:00-02:00:00.log", ""},
		{zeek + "01:00:00-01:20:11.log", zeek + "07:45:30-08:00:00.log", ""},
	} {
		interrupted(t, "conn.log", func(l *log, resume func()) {
			l.begun("conn.log")
			l.move("conn.log", c.first)
			l.clock = l.clock.Add(time.Hour)
			l.put(c.next, "b\n")
			l.write("", "c\n")
			resume()
			l.expect("unread\n" + c.want + "|b\n" + map[string]string{"conn.log.2": "!"}[c.next] + "|c\n")
		})
	}
}

func TestRotationOutOfReachIsAGapOnlyAfterAStall(t *testing.T) {
	for stall, gap := range map[time.Duration]string{0: "", time.Hour: "!"} {
		l := unfollowed(t, "conn.log")
		l.begun("conn.log")
		l.remove("conn.log")
		l.clock = l.clock.Add(stall)
		l.write("", "b\n")
		l.expect("unread\n" + gap + "|b\n")
	}
}

func TestHeaderThatIsLongerThanTheHead(t *testing.T) {
	l, header := newLog(t), strings.Repeat("#"+strings.Repeat("h", 90)+"\n", 50)
	l.write("", header+"a\n")
	l.expect("|" + header + "a\n")
	l.rename(".2")
	l.write(".1", header+"b\n")
	l.write("", header+"c\n")
	l.expect("|" + header + "b\n|" + header + "c\n")
}

func TestWriterThatComesBackToAFile(t *testing.T) {
	l := unfollowed(t, "conn.log")
	l.begun("conn.log")
	l.rename(".1")
	l.write("", "b\n")
	l.expect("unread\n|b\n")
	l.write(".1", "late\n")
	l.move("conn.log.1", "conn.log.2")
	l.rename(".1")
	l.write("", "c\n")
	l.expect("late\n|c\n")
}

func TestPositionOfTheFirstReleaseResumes(t *testing.T) {
	old := func(text string) Mark {
		return Mark{Offset: int64(len(text)), Head: sum([]byte(text[:headBytes])), HeadSize: headBytes, Tail: sum([]byte(text[len(text)-tailBytes:]))}
	}
	l := unfollowed(t, "conn.log")
	from := Position{Current: new(old(many("b"))), Since: l.clock.UnixNano(), Done: []Mark{old(many("a"))}}
	l.write(".2.gz", compressed(".gz", many("a")))
	l.write(".1.gz", compressed(".gz", many("b")+"unread\n"))
	l.write("", "c\n")
	l.start(&from)
	l.expect("unread\n|c\n")
}
