package swapcon

import (
	"sync"

	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/table"
)

// A TrafficKind names records that look alike, and unlike any that training had. It is zero
// for a familiar record.
type TrafficKind = familiar.Kind

// A lazySupport is made when it is first needed. It comes from the rows that every model
// file holds, so it is not stored.
type lazySupport struct {
	once sync.Once
	*familiar.Support
}

func (d *Detector) support() *familiar.Support {
	d.known.once.Do(func() { d.known.Support = familiar.New(d.memory, d.freshRows(), d.judged.Rows(d.schema)) })
	return d.known.Support
}

// newKinds returns the kind of each row, or nil if all are familiar. The rows are in
// the Detector's schema, and the batch has them with their own categories.
func (d *Detector) newKinds(rows, batch *table.Table) []TrafficKind {
	return d.support().Kinds(rows, batch)
}

// Familiar reports whether training had traffic like record i.
func (s Scored) Familiar(i int) bool { return s.NewKinds == nil || s.NewKinds[i] == 0 }

// DescribeKind says in words how record i, which the Detector scored, is unlike the traffic
// of training. It returns "" for a familiar record.
func (d *Detector) DescribeKind(s Scored, i int) (string, error) {
	record := featuresOf(&s.Table).Slice(i, i+1)
	rows, _, err := d.recoder.Recode(record)
	if err != nil {
		return "", err
	}
	return d.support().Describe(rows, record), nil
}
