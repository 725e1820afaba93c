// Package verdict holds people's labels on conversations, and applies them to records.
//
// A sheet is a file of verdicts, such as select writes. Each [Verdict] has a [Subject], which says
// what records it covers, and a [Behaviour], the range of the features that the person saw. A
// benign verdict lapses for a flow outside that range. A [Set] applies verdicts when scoring. For
// training, a [Spreader] propagates each label to other flows of its conversation, and [Judged]
// is what a model file keeps of those.
package verdict

import (
	"fmt"
	"slices"

	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// Keys returns for each row a hash of its conversation or, if it has none, of its features.
func Keys(rows *table.Table) []uint64 {
	if rows.Conversations != nil && !slices.Contains(rows.Conversations, 0) {
		return rows.Conversations
	}
	keys := rows.Fingerprints()
	for i, key := range rows.Conversations {
		if key != 0 {
			keys[i] = key
		}
	}
	return keys
}

// SubjectOf returns the Subject of row i, given its element of [Keys].
func SubjectOf(b *source.Batch, i int, key uint64) Subject {
	if b.Conversation(i) == 0 {
		return Subject{Row: key}
	}
	return Subject{Conversation: b.Connections[i].Conversation()}
}

// Recognised reports whether a conversation was judged before, given how many of its flows have
// the features of labelled rows. A model holds no addresses, so features are all that can be compared.
func Recognised(known, flows int) bool {
	const enough = 8
	return known >= enough || 2*known > flows
}

// A Verdict is one row of a sheet.
type Verdict struct {
	Subject
	// Label is table.Unlabelled for a row that was left empty.
	Label table.Label
	// AttackType is "" unless the sheet names one.
	AttackType string
	// Behaviour is that of the flows that were judged. Nil covers any flow.
	Behaviour Behaviour
	// Flows counts those flows, and Chance is the probability with which select drew the row.
	// Both are 1 if unknown.
	Flows, Chance float64
	// ID is the same whenever the same row is read, for whatever model. [Set.Add] fills in a missing one.
	ID uint64
}

func (v *Verdict) identify(behaviour string) {
	v.ID = hashText(fmt.Sprint(v.Subject, v.Label, behaviour))
}

// Teaches reports whether the Verdict may label row i for training. An attack on any destination
// or port also covers the host's ordinary flows, so it labels only those that fit its behaviour
// or, if it has none, that were unanswered or refused.
func (v *Verdict) Teaches(b *source.Batch, i int) bool {
	switch {
	case v.Label != table.Attack || v.Any&(AnyDestination|AnyPort) == 0:
		return true
	case v.Behaviour != nil:
		return v.Behaviour.Departure(&b.Table, i) < 0
	}
	return b.Connections[i].Unanswered()
}

// A Standing is the outcome of applying the verdicts to a record.
type Standing uint8

// The standings. Lapsed is that of a flow whose conversation was called benign, and which
// is unlike the flows that were judged: it is scored as if there were no verdict.
const (
	None Standing = iota
	Benign
	Attack
	Lapsed
)

// String returns "", "benign", "attack" or "lapsed".
func (s Standing) String() string { return [...]string{"", "benign", "attack", "lapsed"}[s] }

// Holds reports whether the verdict decides the record.
func (s Standing) Holds() bool { return s == Benign || s == Attack }

// Standing applies the Verdict, which may be nil, to row i of its subject.
// If rows is nil, it does not lapse.
func (v *Verdict) Standing(rows *table.Table, i int) Standing {
	switch {
	case v == nil || v.Label == table.Unlabelled:
		return None
	case v.Label == table.Attack:
		return Attack
	case rows != nil && v.Behaviour.Departure(rows, i) >= 0:
		return Lapsed
	}
	return Benign
}
