// Package verdict holds what people have said of conversations, and applies it to records.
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

// SubjectOf returns that of row i, whose key is given.
func SubjectOf(b *source.Batch, i int, key uint64) Subject {
	if b.Conversation(i) == 0 {
		return Subject{Row: key}
	}
	return Subject{Conversation: b.Connections[i].Conversation()}
}

// Recognised reports whether a conversation is one that was judged before, given how many of
// its flows have the features of labelled rows. A model holds no address to tell it by.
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
	// Flows counts them, and Chance is that with which select drew the row. Both are 1 if unknown.
	Flows, Chance float64
	// ID is the same whenever the same row is read, for whatever model. [Set.Add] fills in a missing one.
	ID uint64
}

func (v *Verdict) identify(behaviour string) {
	v.ID = hashText(fmt.Sprint(v.Subject, v.Label, behaviour))
}

// Teaches reports whether the Verdict may label row i for training. An attack on any destination
// or port takes in the host's ordinary flows too, so it labels only those that fit its behaviour
// or, if it has none, that were ignored or refused.
func (v *Verdict) Teaches(b *source.Batch, i int) bool {
	switch {
	case v.Label != table.Attack || v.Any&(AnyDestination|AnyPort) == 0:
		return true
	case v.Behaviour != nil:
		return v.Behaviour.Departure(&b.Table, i) < 0
	}
	return b.Connections[i].Unanswered()
}

// A Standing says what the verdicts make of a record.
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

// Standing returns what the Verdict, which may be nil, makes of row i of its subject.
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
