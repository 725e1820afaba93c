// Package source reads flow records from files and live feeds as a stream of batches.
//
// The format and any compression are found from the content. A sample from the
// head of the first file settles what each column is: a feature, the label, the
// time, or something that would leak the answer and is left out. Reading then
// takes bounded memory, and gives the same rows whatever the number of threads.
package source

import (
	"io"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/plan"
	"github.com/swapcon/swapcon/table"
)

// Options says how to read. The zero value reads labelled records for training.
type Options struct {
	// Labels says how labels are read.
	Labels Labelling
	// NoLabels is for scoring: labels are neither read nor needed.
	NoLabels bool
	// Ignore names columns that are not to be features. An unknown name is an error.
	Ignore []string
	// Keep names columns that are to be features, though a layout, their name or their content
	// would leave them out. The label, addresses, names and identifying text are refused, and
	// so are the columns of a sensor's log. A model reads its kept columns through Features.
	Keep []string
	// Features, when set, are a model's features. Exactly these are read, in this
	// order and with these types, matched by [table.Key]. Levels are not used.
	Features table.Schema
	// Kind, when set, is the [Summary.Kind] that a model learnt from. An input
	// whose features mean something else is refused.
	Kind string
	// CheckLeaks refuses Features that are the label or restate it, as those may that
	// were chosen without labels.
	CheckLeaks bool
	// Groups chooses the features of a sensor's connections. The default is
	// [conn.DefaultGroups].
	Groups []conn.Group
	// IDs asks for the columns that identify a record: addresses, ports and ids.
	IDs bool
	// OwnIDs narrows those of a sensor's log to the record's own, such as Zeek's uid. That is
	// faster, and the rest follow from [Batch].Connections.
	OwnIDs bool
	// Exact asks for [Batch].Exact, the digits of numbers that float32 cannot hold.
	Exact bool
	// Names asks for the host names in DNS, TLS and HTTP, where the input has them. Zeek's
	// dns, ssl and http logs are then read beside its conn logs, and merged with them by time.
	Names bool
	// Connections is for a reader of [Batch].Connections that has no model. An input without
	// addresses and times is refused. Unless Groups asks for features, a batch has the destination
	// port as its one column, and of the identifiers only the record's own, such as Zeek's uid.
	Connections bool
	// MixFiles lets a batch have records of several files, which [Batch.FileOf] names. Without it, logs
	// that are merged by time give a batch for each run of one file's records, which is slower.
	MixFiles bool
	// SkipBad counts malformed records and goes on. By default the first is an error.
	SkipBad bool
	// Threads bounds the workers that parse. Zero means one for each core.
	Threads int
	// Stdin is what the path "-" reads. The default is [os.Stdin].
	Stdin io.Reader
	// Progress, when set, is called from Read with the bytes read from disk so far
	// and their total, which is 0 if unknown.
	Progress func(done, total int64)
}

func (o Options) forPlan() *plan.Options {
	if len(o.Features) == 0 {
		o.Features = nil
	}
	return &plan.Options{
		Labels: o.Labels, NoLabels: o.NoLabels, Ignore: o.Ignore, Keep: o.Keep, Features: o.Features, Kind: o.Kind, CheckLeaks: o.CheckLeaks,
		Groups: o.Groups, IDs: o.IDs, OwnIDs: o.OwnIDs, Exact: o.Exact, Names: o.Names, Connections: o.Connections, SkipBad: o.SkipBad, Threads: o.Threads,
	}
}

// Labelling says where the labels are and what they mean: the Column, the values that
// are Positive or Benign, or Rules and Suricata's Alerts in place of a column. The zero
// value finds the column by its name or the layout, and reads plain words such as "benign".
type Labelling = plan.Labelling

// A Batch is a [table.Table] of records from one File, with what it takes to find each
// again: its number in Positions, counted from 1, its IDs and its Connections.
//
// A batch has levels of its own, which lets batches be parsed side by side and keeps an
// endless stream from growing a dictionary. A [table.Builder] merges them for training;
// a [table.Recoder] maps them onto a model's.
type Batch = plan.Batch

// A Summary says what was understood of the input: its Format, Layout and Kind; the
// counts of Files, Rows, Positives, Negatives, Unlabelled and Skipped records; its
// Columns, LabelValues and Rules; and Notes on choices that the reader made.
type Summary = plan.Summary

// The parts of a [Summary].
type (
	// A Column has a Name, a Type, a Role, the Reason why it is left out, and a count of Missing cells.
	Column = plan.Column
	// A LabelValue says as which Label a Value was read, and in how many Rows.
	LabelValue = plan.LabelValue
	// A RuleCount says to how many Rows the rule of that Name gave its Label.
	RuleCount = plan.RuleCount
)

// A ParseError says in which File, Line and Column an input is at fault. Line is 0 and
// Column is "" when the fault is in no one of them.
type ParseError = format.ParseError

// The kinds of error, for [errors.Is], that an option or another input gets past.
var (
	// ErrMalformed is a record that Options.SkipBad would pass over.
	ErrMalformed = format.ErrMalformed
	// ErrUnclearLabel is a label whose meaning Labelling.Positive or Benign must give.
	ErrUnclearLabel = plan.ErrUnclearLabel
	// ErrLabelColumn says that Labelling.Column must name another column.
	ErrLabelColumn = plan.ErrLabelColumn
	// ErrAmbiguousDate is a date that may start with the day or the month.
	ErrAmbiguousDate = plan.ErrAmbiguousDate
	// ErrSensorColumn is a column that was cut from a sensor's log, and that a model needs.
	ErrSensorColumn = plan.ErrSensorColumn
	// ErrNoConnections is an input that lacks the addresses or times that Options.Connections needs.
	ErrNoConnections = plan.ErrNoConnections
	// ErrNoHeader is a feed of Zeek's records that was joined below their header.
	ErrNoHeader = format.ErrNoHeader
	// ErrNotText is a feed that is binary, such as Parquet or a capture.
	ErrNotText = format.ErrNotText
)
