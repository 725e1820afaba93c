// Package format holds what all file formats have in common. Each package below it
// opens one format as a [Table], and yields its records in chunks of [Cells]. What
// the columns mean is for package plan to say.
package format

// Options tell a format what the reader expects, which settles doubtful cases.
type Options struct {
	// Features and Kind are a model's, if there is one.
	Features []string
	Kind     string
	// LabelColumn is the column that the user named, and Labels says that labels are read from one.
	LabelColumn string
	Labels      bool
	SkipBad     bool
	// Names asks for Cells.Names.
	Names bool
	// Partial says that the sample may be too short to show every key of JSON.
	Partial bool
	Threads int
}

// A Table describes a run of records that have the same columns.
type Table struct {
	Format string
	// Names has one element a column, or is nil if the input has no header.
	Names []string
	// Sample holds the first records, which the chunks have as well.
	Sample *Cells
	// Nominal marks the columns that the file declares to be categories.
	Nominal map[int]bool
	// RowIndex marks the columns that the file declares to identify its rows.
	RowIndex map[int]bool
	// DecimalComma says that the decimal mark may well be a comma.
	DecimalComma bool
	// MayBeEmpty says that the columns are known even if the sample has no rows.
	MayBeEmpty bool
	// Assumed names the columns that a partial sample lacks and a later record may have.
	Assumed []string
	Notes   []string
	// LastNotes, if set, returns the notes that are known only at the end of the input.
	LastNotes func() []string
	// Split, in a format of lines, fills g with the records of a text that starts on
	// the given line. It leaves the text unchanged.
	Split func(g *Cells, text []byte, line int64)
}

// A Chunk is a run of records that can be parsed apart from the others.
type Chunk struct {
	// Table is nil for lines that have no header, which are all malformed.
	Table *Table
	// Fill is called once, on any goroutine, with empty Cells.
	Fill func(*Cells)
}

// FillAlone is Fill for a reader that has no plan, and wants only the names. A record is then a fault.
func (c Chunk) FillAlone(g *Cells) {
	if c.Table != nil {
		g.Reset(c.Table.Sample.Width)
	}
	c.Fill(g)
	for _, row := range g.Rows {
		g.Faults = append(g.Faults, Fault{Position: row, Err: errAmongNames})
	}
	g.Rows = g.Rows[:0]
}

// A Source returns the next chunk of an input, or io.EOF. It is called from one
// goroutine, so it leaves what work it can to the chunk. A table without records
// has one empty chunk.
type Source func() (Chunk, error)
