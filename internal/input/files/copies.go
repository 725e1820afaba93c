package files

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/parallel"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/table"
)

// A copyFinder finds the files that have nothing but what another has.
type copyFinder struct {
	ctx   context.Context
	names bool
	logs  []log
	// original gives, for the place of a copy among the logs, that of the file which is read instead.
	original map[int]int
}

// withoutCopies drops the copies among files, and says so in the notes that it returns. It gives logs their spans.
func withoutCopies(ctx context.Context, files []File, names bool) (kept []File, notes []string) {
	if len(files) < 2 {
		return files, nil
	}
	f := copyFinder{ctx, names, probeLogs(ctx, files, names), map[int]int{}}
	f.findIdentical()
	f.findContained()
	// A sensor's folder stands for its logs, even if all of those are copies.
	hasLog, keepsLog := map[int]bool{}, map[int]bool{}
	for i, l := range f.logs {
		if _, isCopy := f.original[i]; l.connections {
			hasLog[l.Argument], keepsLog[l.Argument] = true, keepsLog[l.Argument] || !isCopy
		}
	}
	const mostListed = 5
	for i, l := range f.logs {
		if j, isCopy := f.original[i]; !isCopy {
			if hasLog[l.Argument] == keepsLog[l.Argument] || l.carrier != 0 || l.damaged {
				kept = append(kept, l.File)
			}
		} else if len(notes) < mostListed && l.Name == f.logs[j].Name {
			notes = append(notes, l.Name+" is given twice, and is read once")
		} else if len(notes) < mostListed {
			notes = append(notes, fmt.Sprintf("%s is not read, as all its records are also in %s", l.Name, f.logs[j].Name))
		}
	}
	if more := len(f.original) - len(notes); more > 0 {
		notes = append(notes, "also left out as copies: "+text.Count(more, "more file"))
	}
	return kept, notes
}

// findIdentical finds a file that is reached twice, and the tables of one folder that are equal once decompressed.
func (f *copyFinder) findIdentical() {
	alike := map[[sha256.Size]byte][]int{}
	sums := map[int]string{}
	sum := func(i int) string {
		if _, ok := sums[i]; !ok {
			sums[i] = f.logs[i].checksum(f.ctx)
		}
		return sums[i]
	}
	for i, l := range f.logs {
		if l.startSum == [sha256.Size]byte{} {
			continue
		}
		at := slices.IndexFunc(alike[l.startSum], func(j int) bool {
			other := f.logs[j]
			return l.connections == other.connections && l.carrier == other.carrier &&
				(sameFile(l.Name, other.Name) || l.Argument == other.Argument && sum(i) != "" && sum(i) == sum(j))
		})
		if at >= 0 {
			f.original[i] = alike[l.startSum][at]
		} else {
			alike[l.startSum] = append(alike[l.startSum], i)
		}
	}
}

func sameFile(a, b string) bool {
	one, _ := os.Stat(a)
	other, _ := os.Stat(b)
	return one != nil && other != nil && os.SameFile(one, other)
}

// checksum returns a hash of a file's plain content, or "" if that cannot be read.
func (from File) checksum(ctx context.Context) string {
	ctx, closeFile := context.WithCancel(ctx)
	defer closeFile()
	hash := sha256.New()
	in, err := from.stream(ctx, new(atomic.Int64), probeBytes)
	if err == nil {
		_, err = io.Copy(hash, in)
	}
	if err != nil {
		return ""
	}
	return string(hash.Sum(nil))
}

// findContained finds the logs whose records are all in another. Only logs that overlap in time are parsed.
func (f *copyFinder) findContained() {
	var places []int
	var timed []log
	for i, l := range f.logs {
		if _, isCopy := f.original[i]; !isCopy && l.span != nil {
			places, timed = append(places, i), append(timed, l)
		}
	}
	findEnds(f.ctx, timed)
	// Forms of a log may round its times differently.
	const slack = int64(time.Millisecond)
	within, suspect := make([][]int, len(timed)), make([]bool, len(timed))
	for i, whole := range timed {
		for j, part := range timed {
			if i != j && (whole.connections || whole.carrier == part.carrier) && part.span.start+slack >= whole.span.least && part.span.start-slack <= whole.span.end &&
				whole.span.end != part.span.start-1 { // or else the end was guessed from this successor
				within[i], suspect[j] = append(within[i], j), true
			}
		}
	}
	firsts, holds := make([]*entry, len(timed)), make([][]int, len(timed))
	parallel.For(0, len(timed), func(_, j int) {
		if suspect[j] {
			for e := range f.entries(timed[j].File) {
				firsts[j] = &e
				break
			}
		}
	})
	parallel.For(0, len(timed), func(_, i int) { holds[i] = f.findFirsts(timed, i, within[i], firsts) })
	// Of two equal logs the first is kept.
	for j, part := range slices.Backward(timed) {
		for i, whole := range timed {
			if _, isCopy := f.original[places[i]]; !isCopy && slices.Contains(holds[i], j) && f.contains(whole, part) {
				f.original[places[j]] = places[i]
				break
			}
		}
	}
}

// findFirsts returns those of the parts whose first entries are in a log. It stops once the log is well past their starts.
func (f *copyFinder) findFirsts(logs []log, whole int, parts []int, firsts []*entry) (found []int) {
	const enoughLater = 1000
	wanted, latest, later := map[entryKey][]int{}, int64(0), 0
	for _, j := range parts {
		if firsts[j] != nil {
			wanted[firsts[j].entryKey], latest = append(wanted[firsts[j].entryKey], j), max(latest, logs[j].span.start)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	for e := range f.entries(logs[whole].File) {
		found = append(found, wanted[e.entryKey]...)
		if delete(wanted, e.entryKey); e.time > latest {
			later++
		}
		if len(wanted) == 0 || later > enoughLater {
			break
		}
	}
	return found
}

// contains reports whether whole has all the entries of part, in their order.
func (f *copyFinder) contains(whole, part log) bool {
	next, stop := iter.Pull(f.entries(whole.File))
	defer stop()
	for want := range f.entries(part.File) {
		for e, ok := next(); !ok || !e.covers(want); e, ok = next() {
			if !ok {
				return false
			}
		}
	}
	return true
}

// An entry is what tells a connection or a name from others, in whatever form it is logged.
type entry struct {
	entryKey
	time          int64
	sensor, label string
}

type entryKey struct {
	source, destination netip.AddrPort
	// id is the sensor's for a connection, or else the host name.
	id, state      string
	carrier        conn.Carrier
	sent, received int64
}

// covers reports whether e says all that another entry does.
func (e entry) covers(other entry) bool {
	return e.entryKey == other.entryKey && (other.label == "" || other.label == e.label) &&
		max(e.time, other.time)-min(e.time, other.time) <= int64(time.Millisecond) &&
		(e.sensor == other.sensor || e.sensor == "" || other.sensor == "")
}

// entries yields those of a log, up to any damage. If that stops it, the last entry matches no other log's.
func (f *copyFinder) entries(from File) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		ctx, closeFile := context.WithCancel(f.ctx)
		defer closeFile()
		// With a value that means attack, no label is unclear.
		o := plan.Options{Labels: plan.Labelling{Positive: []string{"attack"}}, Connections: true, IDs: true, Names: f.names, SkipBad: true}
		jobs := NewJobs(ctx, []File{from}, &o)
		if jobs.Begin() != nil {
			o.NoLabels, o.Labels = true, plan.Labelling{}
			jobs = NewJobs(ctx, []File{from}, &o)
		}
		for {
			job, err := jobs.Next()
			var parsed *plan.Parsed
			if err == nil {
				parsed, err = job.Parse(plan.SkipAll)
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(entry{entryKey: entryKey{id: from.Name, state: "damaged"}})
				}
				return
			}
			if !yieldEntries(parsed.Batch, yield) {
				return
			}
		}
	}
}

func yieldEntries(b *plan.Batch, yield func(entry) bool) bool {
	names := b.Names
	for i := 0; ; i++ {
		for ; len(names) > 0 && names[0].Before <= i; names = names[1:] {
			if n := names[0]; !yield(entry{entryKey{source: n.Source, destination: n.Destination, id: n.Host, carrier: n.Carrier}, n.Time, n.Sensor, ""}) {
				return false
			}
		}
		if i == len(b.Connections) {
			return true
		}
		c := &b.Connections[i]
		key := entryKey{source: c.Source, destination: c.Destination, state: c.State, sent: int64(max(c.Sent.Bytes, 0)), received: int64(max(c.Received.Bytes, 0))}
		if at := slices.IndexFunc(b.IDs, func(t table.Text) bool { return t.Name == "uid" || t.Name == "flow_id" }); at >= 0 {
			key.id = string(b.IDs[at].At(i))
		}
		if !yield(entry{key, c.Time, c.Sensor, b.LabelText.At(i)}) {
			return false
		}
	}
}
