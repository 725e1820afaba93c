package verdict

import (
	"slices"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/learn/familiar"
	"github.com/swapcon/swapcon/source"
	"github.com/swapcon/swapcon/table"
)

// A Set holds the latest verdict on each subject. Its zero value is empty.
type Set struct {
	verdicts map[Subject]*Verdict
	// wide lists the wildcards that its subjects have, the most specific first. A flow costs a look-up for each.
	wide   []Wildcards
	digest uint64
}

// Add enters a verdict, unless it has no label.
func (s *Set) Add(v Verdict) {
	if v.Label == table.Unlabelled {
		return
	} else if s.verdicts == nil {
		s.verdicts = map[Subject]*Verdict{}
	}
	if v.ID == 0 {
		v.identify("")
	}
	if old := s.verdicts[v.Subject]; old != nil {
		s.digest -= old.ID
	}
	s.verdicts[v.Subject], s.digest = &v, s.digest+v.ID
	if at, found := slices.BinarySearch(s.wide, v.Any); v.IsWide() && !found {
		s.wide = slices.Insert(s.wide, at, v.Any)
	}
}

// Len returns the number of verdicts.
func (s *Set) Len() int { return len(s.verdicts) }

// Digest changes when the verdicts do. It is 0 for a nil Set.
func (s *Set) Digest() uint64 {
	if s == nil {
		return 0
	}
	return s.digest
}

// IDs returns those of the verdicts, in order. The Set may be nil.
func (s *Set) IDs() (ids []uint64) {
	if s != nil {
		for _, v := range s.verdicts {
			ids = append(ids, v.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// HasDomains reports whether any verdict needs the input's names. The Set may be nil.
func (s *Set) HasDomains() bool {
	return s != nil && slices.ContainsFunc(s.wide, func(open Wildcards) bool { return open&byDomain != 0 })
}

// Find returns the verdict that decides a flow of a conversation, or nil. The most specific wins,
// except that an attack verdict yields only to a narrower benign one that has not lapsed.
// The flow is row i. If rows is nil, nothing lapses.
func (s *Set) Find(c conn.Conversation, domain string, rows *table.Table, i int) *Verdict {
	found := make([]*Verdict, 0, 4)
	if v := s.verdicts[Subject{Conversation: c}]; v != nil {
		found = append(found, v)
	}
	for _, open := range s.wide {
		if v := s.verdicts[project(c, domain, open)]; v != nil {
			found = append(found, v)
		}
	}
	for k, v := range found {
		overrides := func(b *Verdict) bool { return b.within(v.Subject) && b.Standing(rows, i) == Benign }
		if v.Label == table.Attack && !slices.ContainsFunc(found[:k], overrides) {
			return v
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// Match returns the verdict that decides each record, or nil for it. Kinds and domains each
// have an element for every record, or are nil.
func (s *Set) Match(b *source.Batch, kinds []familiar.Kind, domains []string) []*Verdict {
	matched := make([]*Verdict, b.Len())
	for i, key := range Keys(&b.Table) {
		var v *Verdict
		switch subject := SubjectOf(b, i, key); {
		case s.wide == nil || !subject.IsConversation():
			v = s.verdicts[subject]
		case domains == nil:
			v = s.Find(subject.Conversation, "", &b.Table, i)
		default:
			v = s.Find(subject.Conversation, domains[i], &b.Table, i)
		}
		// A verdict on a kind yields to one on a conversation, and to a wide one unless it says attack.
		if kinds != nil && kinds[i] != 0 && (v == nil || v.IsWide()) {
			if ofKind := s.verdicts[Subject{Kind: kinds[i]}]; v == nil || ofKind != nil && ofKind.Label == table.Attack {
				v = ofKind
			}
		}
		matched[i] = v
	}
	return matched
}

// Apply returns the standing of each record, by what [Set.Match] finds.
func (s *Set) Apply(b *source.Batch, kinds []familiar.Kind, domains []string) []Standing {
	standings := make([]Standing, b.Len())
	for i, v := range s.Match(b, kinds, domains) {
		standings[i] = v.Standing(&b.Table, i)
	}
	return standings
}

// Lasting counts the benign verdicts on conversations that have no behaviour, and so cannot lapse.
func (s *Set) Lasting() (n int) {
	for _, v := range s.verdicts {
		if v.Label == table.Benign && v.Behaviour == nil && (v.IsConversation() || v.IsWide()) {
			n++
		}
	}
	return n
}

// Recode returns a copy of the Set whose behaviours are converted from one schema to another.
func (s *Set) Recode(from, to table.Schema) *Set {
	recoded := new(Set)
	for _, old := range s.verdicts {
		v := *old
		v.Behaviour = v.Behaviour.recode(from, to)
		recoded.Add(v)
	}
	return recoded
}
