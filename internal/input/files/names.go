package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/format/jsonl"
	"github.com/swapcon/swapcon/internal/input/format/zeek"
	"github.com/swapcon/swapcon/internal/input/sensor"
	"github.com/swapcon/swapcon/internal/input/zeeklog"
)

// NameLogs are Zeek's dns, ssl and http logs that go with some consecutive Files.
type NameLogs struct{ logs []log }

// Note says which logs they are.
func (n *NameLogs) Note() string {
	const mostListed = 6
	var paths []string
	for _, l := range n.logs[:min(len(n.logs), mostListed)] {
		paths = append(paths, l.Name)
	}
	note := "names are read from " + strings.Join(paths, ", ")
	if more := len(n.logs) - len(paths); more > 0 {
		note += " and " + text.Count(more, "more log")
	}
	return note
}

var (
	// logName finds Zeek's path in names such as dns.log, dns_20240201_10:00:00-11:00:00.log.gz
	// and json_streaming_dns.1.log.
	logName = regexp.MustCompile(`^((?:.*[^a-zA-Z])?)(conn|dns|ssl|http)([.-].*|_\d.*|)$`)
	// ZeekControl names a log for the times at which it was opened and closed. Zeek opens
	// each at its first record, so only the second time is the same for all.
	openingTime = regexp.MustCompile(`\d\d[:_.]\d\d[:_.]\d\d-(\d\d[:_.]\d\d[:_.]\d\d)`)
	compression = regexp.MustCompile(`\.(gz|zst|zstd)$`)
)

// splitLogName returns the path of a Zeek log by its file's name, and what the names of
// the logs of one period have in common.
func splitLogName(file string) (path, period string) {
	parts := logName.FindStringSubmatch(compression.ReplaceAllString(filepath.Base(file), ""))
	if parts == nil {
		return "", ""
	}
	return parts[2], parts[1] + "/" + openingTime.ReplaceAllString(parts[3], "$1")
}

// NameLogsOf returns the paths at which Zeek writes its logs of names, given that of its conn log,
// or nil for another path.
func NameLogsOf(path string) (paths []string) {
	if parts := logName.FindStringSubmatch(filepath.Base(path)); parts != nil && parts[2] == "conn" {
		for _, kind := range []string{"dns", "ssl", "http"} {
			paths = append(paths, filepath.Join(filepath.Dir(path), parts[1]+kind+parts[3]))
		}
	}
	return paths
}

// nameCarrier says which kind of name a file has, or 0 for none. One that cannot be read goes
// by its file name, so that the damage is reported in its turn.
func nameCarrier(file string, start []byte, err error) conn.Carrier {
	path, _ := splitLogName(file)
	switch {
	case zeek.Detect(start):
		h := zeek.DefaultHeader
		for line := range bytes.Lines(format.LineFeeds(start)) {
			if line[0] == '#' {
				h = h.With(string(line))
			}
		}
		return h.Carrier()
	case jsonl.Detect(start) && sensor.NameLogs[path] == 0:
		// quic.log repeats the names of ssl.log, and in JSON nothing else tells the two apart.
		if strings.Contains(file, "quic") {
			return 0
		}
		return jsonl.Carrier(start)
	case jsonl.Detect(start) && bytes.Contains(start, []byte(`"ts"`)), strings.Contains(file, ".log") && (err != nil || len(start) > 0):
		return sensor.NameLogs[path]
	}
	return 0
}

var jsonPath = regexp.MustCompile(`"_path": ?"\w+"`)

// isStream reports whether JSON has the lines of several of Zeek's logs, and so may have connections further on.
func isStream(start []byte) bool {
	return len(slices.CompactFunc(jsonPath.FindAll(start, -1), bytes.Equal)) > 1
}

// A nameLister finds the name logs of a list of inputs, each once.
type nameLister struct {
	ctx   context.Context
	taken map[string]bool
}

// take returns those of the logs that have names and are new.
func (n *nameLister) take(logs []log) (taken []log) {
	for _, l := range logs {
		if l.carrier == 0 {
			continue
		}
		path, _ := filepath.Abs(l.Name)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if !n.taken[path] {
			n.taken[path], taken = true, append(taken, l)
		}
	}
	return taken
}

// siblings returns the name logs that lie beside the connection logs of one folder, and are of their periods.
func (n *nameLister) siblings(logs []log) []log {
	type key struct{ path, period string }
	periods, seen := map[string]bool{}, map[key]bool{}
	for _, l := range logs {
		path, period := splitLogName(l.Name)
		if seen[key{path, period}] = true; l.connections && path == "conn" {
			periods[period] = true
		}
	}
	if len(periods) == 0 {
		return nil
	}
	folder := filepath.Dir(logs[0].Name)
	entries, _ := os.ReadDir(folder) // the folder of a file that can be read may be closed to us
	var found []File
	for _, entry := range entries {
		path, period := splitLogName(entry.Name())
		if sensor.NameLogs[path] == 0 || !periods[period] || seen[key{path, period}] {
			continue
		}
		name := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			seen[key{path, period}], found = true, append(found, File{Name: name, Size: info.Size()})
		}
	}
	found, _ = withoutCopies(n.ctx, found, true)
	return probeLogs(n.ctx, found, true)
}

// ListWithNames is List for a reader of names too. Zeek's logs of names are not among the
// Files, but in their Names. Paths that are several logs of one folder are read as that folder would be.
func ListWithNames(ctx context.Context, paths []string, stdin io.Reader) ([]File, error) {
	groups, notes, err := listPaths(ctx, paths, stdin, true)
	if err != nil {
		return nil, err
	}
	groups = joinLoose(groups)
	n := nameLister{ctx, map[string]bool{}}
	var files []File
	var apart []log // name logs with no connection log beside them
	for _, g := range groups {
		// A single file may be several logs joined, of which its start shows only the first.
		if path, _ := splitLogName(g.files[0].Name); g.files[0].Size < 0 || len(groups) == 1 && len(g.files) == 1 && path == "" {
			files = append(files, g.files...)
			continue
		}
		logs := probeLogs(ctx, g.files, true)
		names := logs
		if g.loose {
			names = slices.Concat(logs, n.siblings(logs))
		}
		kept, names := g.files, n.take(names)
		hasConnections := slices.ContainsFunc(logs, func(l log) bool { return l.connections })
		hasNames := slices.ContainsFunc(logs, func(l log) bool { return l.carrier != 0 })
		switch {
		case !hasConnections && hasNames:
			apart, kept = append(apart, names...), nil
			others := slices.DeleteFunc(slices.Clone(logs), func(l log) bool { return l.carrier != 0 })
			if captures, ok := rotatedCaptures(ctx, g.folder, filesOf(others)); ok {
				kept = []File{captures}
			} else if len(others) > 0 {
				notes = append(notes, fmt.Sprintf("only the logs of names in %s are read, and not %s", g.folder, text.Count(len(others), "other file")))
			}
			names = nil
		case !g.loose && len(logs) > 1, hasConnections && slices.ContainsFunc(logs, func(l log) bool { return l.carrier != 0 || l.other }):
			kept = connectionLogs(ctx, g.folder, logs)
		}
		beside := &NameLogs{names}
		for _, from := range kept {
			if len(names) > 0 {
				from.Names = beside
			}
			files = append(files, from)
		}
	}
	if len(apart) > 0 {
		if len(files) == 0 {
			empty := zeeklog.AppendHeader(nil)
			files = []File{{Name: apart[0].Name, Stream: bytes.NewReader(empty), Size: int64(len(empty))}}
		}
		// They are merged with the first inputs that have no names of their own, or else with the last.
		first := slices.IndexFunc(files, func(f File) bool { return f.Names == nil })
		if first < 0 {
			last := files[len(files)-1].Names
			last.logs = append(last.logs, apart...)
		}
		for i, beside := first, (&NameLogs{apart}); i >= 0 && i < len(files) && files[i].Names == nil; i++ {
			files[i].Names = beside
		}
	}
	if len(files) == 0 {
		return nil, errors.New("no input given")
	}
	files[0].Notes = append(files[0].Notes, notes...)
	return files, nil
}

// A group is the files under a path, or consecutive paths that are files of one folder.
type group struct {
	folder string
	files  []File
	loose  bool
}

// joinLoose joins the groups of consecutive paths that are files of one folder.
func joinLoose(paths []group) (groups []group) {
	for _, g := range paths {
		if g.loose = g.files[0].Name == g.folder && g.files[0].Size >= 0; g.loose {
			g.folder = filepath.Dir(g.folder)
		}
		if last := len(groups) - 1; g.loose && last >= 0 && groups[last].loose && groups[last].folder == g.folder {
			groups[last].files = append(groups[last].files, g.files...)
		} else {
			groups = append(groups, g)
		}
	}
	return groups
}

// inOrder returns the logs of one carrier by time.
func (n *NameLogs) inOrder(carrier conn.Carrier) []File {
	logs := slices.DeleteFunc(slices.Clone(n.logs), func(l log) bool { return l.carrier != carrier })
	slices.SortStableFunc(logs, func(a, b log) int { return cmp.Compare(a.at, b.at) })
	return filesOf(logs)
}
