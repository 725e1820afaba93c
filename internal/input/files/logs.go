package files

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/input/format/jsonl"
	"github.com/swapcon/swapcon/internal/input/format/zeek"
	"github.com/swapcon/swapcon/table"
)

// probeBytes is how much of each file in a folder is read to see what it is.
const probeBytes = 32 << 10

var (
	// logStart finds the start of a record in Zeek's TSV, its JSON or Suricata's.
	logStart = regexp.MustCompile(`(?m)^([\d.]+|\d{4}-[^\t,]+)\t|"(?:ts|@?timestamp)": ?"?([^",}]+)`)
	// Zeek's logs of long connections and of a part of them repeat conn.log's records.
	derivedLog = regexp.MustCompile(`^(conn_long|conn_red|open_conn)|#path\t(conn_long|conn_red|open_conn)`)
)

// A log is a file with what its start shows.
type log struct {
	File
	// connections marks a connection log, damaged one that cannot be read, and other the rest of Zeek's logs.
	connections, damaged, other bool
	// carrier is that of a log of names, if those are asked for.
	carrier conn.Carrier
	// at is the median time of its first records.
	at int64
	// startSum is a hash of the start, or zero if there is none.
	startSum [sha256.Size]byte
}

func probeLogs(ctx context.Context, files []File, names bool) []log {
	logs := make([]log, len(files))
	parallel.For(0, len(files), func(_, i int) {
		if logs[i].File = files[i]; files[i].Size < 0 {
			return
		}
		name := filepath.Base(files[i].Name)
		start, err := files[i].probe(ctx)
		l := log{File: files[i], damaged: err != nil && (strings.HasPrefix(name, "conn.") || strings.HasPrefix(name, "eve"))}
		if l.connections = (isConnectionLog(start) || names && isStream(start)) && !derivedLog.MatchString(name) && !derivedLog.Match(start); names && !l.connections {
			l.carrier = nameCarrier(name, start, err)
			l.other = zeek.Detect(start) || jsonl.Detect(start) && bytes.Contains(start, []byte(`"ts"`))
		}
		if l.connections || l.carrier != 0 {
			l.at = middleTime(start)
			if l.span == nil && len(files) > 1 {
				l.span = startSpan(start)
			}
		}
		if len(start) > 0 {
			l.startSum = sha256.Sum256(start)
		}
		logs[i] = l
	})
	return logs
}

func filesOf(logs []log) []File {
	files := make([]File, len(logs))
	for i, l := range logs {
		files[i] = l.File
	}
	return files
}

// connectionLogs returns the connection logs among a folder's files in time order,
// or else its captures, or else all the files. A sensor keeps its other logs in the same folder.
func connectionLogs(ctx context.Context, folder string, logs []log) []File {
	if !slices.ContainsFunc(logs, func(l log) bool { return l.connections }) {
		if captures, ok := rotatedCaptures(ctx, folder, filesOf(logs)); ok {
			return []File{captures}
		}
		return filesOf(logs)
	}
	all, read := len(logs), "connection logs"
	logs = slices.DeleteFunc(slices.Clone(logs), func(l log) bool { return l.carrier != 0 })
	if len(logs) < all {
		all, read = len(logs), "logs of connections and names"
	}
	// A damaged log stays, so that it is refused in its turn.
	logs = slices.DeleteFunc(logs, func(l log) bool { return !l.connections && !l.damaged })
	slices.SortStableFunc(logs, func(a, b log) int { return cmp.Compare(a.at, b.at) })
	kept := filesOf(logs)
	if others := all - len(kept); others > 0 {
		kept[0].Notes = []string{fmt.Sprintf("only the %s in %s are read, and not %s", read, folder, text.Count(others, "other file"))}
	}
	markConcurrent(folder, kept)
	return kept
}

// markConcurrent marks a folder's logs, which are in time order, if some were written side by side.
func markConcurrent(folder string, logs []File) {
	series, places, enough := intoSeries(logs)
	if len(series) < 2 {
		return
	}
	all := &Concurrent{series}
	for i := range logs {
		logs[i].Concurrent, logs[i].series = all, places[i]
	}
	note := fmt.Sprintf("logs in %s were written side by side, and are merged by time", folder)
	if !enough {
		note += fmt.Sprintf(", but only %d at once", maxSeries)
	}
	logs[0].Notes = append(logs[0].Notes, note)
}

func (from File) probe(ctx context.Context) ([]byte, error) {
	ctx, closeFile := context.WithCancel(ctx)
	defer closeFile()
	in, err := from.stream(ctx, new(atomic.Int64), probeBytes)
	if err != nil {
		return nil, err
	}
	return in.Start, nil
}

func isConnectionLog(start []byte) bool {
	has := func(word string) bool { return bytes.Contains(start, []byte(word)) }
	if jsonl.Detect(start) {
		return has(`"conn_state"`) && has(`orig_h"`) || has(`"event_type"`) && has(`"timestamp"`) || jsonl.IsConnectionLog(start)
	}
	return zeek.Detect(start) && has("conn_state")
}

// middleTime returns the median start of a log's first records. The very first
// may be a connection that began a day before the log did.
func middleTime(start []byte) int64 {
	const enough = 51
	times := recordTimes(start, enough)
	if times == nil {
		return table.NoTime
	}
	slices.Sort(times)
	return times[len(times)/2]
}
