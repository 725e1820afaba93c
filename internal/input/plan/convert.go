package plan

import (
	"bytes"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/swapcon/swapcon/internal/input/cell"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/table"
)

func (p *Plan) convert(g *format.Cells) *Parsed {
	n := len(g.Rows)
	b := &Batch{Table: *table.New(slices.Clone(p.Schema), n), Kind: p.Kind(), Positions: make([]int64, n)}
	for i, row := range g.Rows {
		b.Positions[i] = int64(row.Record)
	}
	out := &Parsed{Plan: p, Batch: b, missing: make([]int, len(p.Columns))}
	if p.Sensor == nil {
		if !p.connectionsOnly {
			out.readFeatures(g)
		}
		out.readTimes(g)
	}
	if p.connect != nil {
		out.readConnections(g)
		out.findConversations()
	}
	if p.labeller != nil {
		out.readLabels(g)
		out.readAttackTypes(g)
	}
	if p.Rules != nil {
		out.applyRules()
	}
	if p.source >= 0 && p.labelled && b.Sources == nil {
		out.readSources(g)
	}
	if out.readIDs(g); p.exact {
		out.readExact(g)
	}
	return out
}

func (out *Parsed) fail(g *format.Cells, row, column int, err error, fatal bool) {
	out.faults = append(out.faults, format.Fault{Position: g.Rows[row], Column: out.Plan.Columns[column].Name, Err: err, Fatal: fatal})
}

func (out *Parsed) readFeatures(g *format.Cells) {
	b := out.Batch
	dictionaries := make([]*cell.Dictionary, len(b.Schema))
	for k, field := range b.Schema {
		if field.Type == table.Category {
			dictionaries[k] = cell.NewDictionary(false)
			dictionaries[k].Withhold = out.Plan.withhold[k]
		}
	}
	for lo := 0; lo < len(g.Rows); lo += format.TileRows {
		hi := min(lo+format.TileRows, len(g.Rows))
		for k, j := range out.Plan.places {
			switch d := dictionaries[k]; {
			case d != nil:
				out.readCategories(b.Columns[k][lo:hi], g, lo, j, d)
				b.Schema[k].Levels = d.Levels
			case g.Numbers != nil && g.Numbers[j] != nil:
				out.copyNumbers(b.Columns[k][lo:hi], g.Numbers[j][lo:hi], j)
			default:
				out.readNumbers(b.Columns[k][lo:hi], g, lo, j, out.Plan.styles[k])
			}
		}
	}
}

func (out *Parsed) copyNumbers(values, numbers []float32, j int) {
	copy(values, numbers)
	out.missing[j] += countMissing(numbers)
}

func countMissing(values []float32) (missing int) {
	// Most columns have none, which a sum shows without a branch for each cell.
	var a, b, c, d float32
	rest := values
	for ; len(rest) >= 8; rest = rest[8:] {
		a, b, c, d = a+(rest[0]+rest[4]), b+(rest[1]+rest[5]), c+(rest[2]+rest[6]), d+(rest[3]+rest[7])
	}
	if table.IsMissing(a + b + c + d) {
		rest = values
	}
	for _, x := range rest {
		if table.IsMissing(x) {
			missing++
		}
	}
	return missing
}

// readNumbers fills values from column j, starting at row lo.
func (out *Parsed) readNumbers(values []float32, g *format.Cells, lo, j int, style cell.Style) {
	mark, stride := style.Mark(), g.Width+1
	all, starts := g.Text, g.Starts[lo*stride+j:]
	for i := range values {
		text := all[starts[i*stride] : starts[i*stride+1]-1]
		if len(text) == 1 && text[0]-'0' <= 9 {
			values[i] = float32(text[0] - '0')
			continue
		}
		if len(text) == 3 && text[0]-'0' <= 9 && text[1] == mark && text[2] == '0' && mark != '0' {
			values[i] = float32(text[0] - '0')
			continue
		}
		var ok bool
		if values[i], ok = cell.Plain(text, mark); ok {
			continue
		}
		var err error
		if values[i], err = cell.Number(cell.Trim(text), style); err != nil {
			out.fail(g, lo+i, j, cell.NumberError(cell.Trim(text), err), errors.Is(err, cell.ErrAmbiguous))
		} else if table.IsMissing(values[i]) {
			out.missing[j]++
		}
	}
}

// readCategories is readNumbers for a category.
func (out *Parsed) readCategories(values []float32, g *format.Cells, lo, j int, d *cell.Dictionary) {
	var tile [format.TileRows]int32
	g.Codes(tile[:len(values)], lo, j, d)
	for i, code := range tile[:len(values)] {
		if values[i] = float32(code); code == cell.NoLevel {
			values[i] = table.Missing()
			out.missing[j]++
		}
	}
}

func (out *Parsed) readTimes(g *format.Cells) {
	if out.Plan.timing.place() < 0 {
		return
	}
	times := make([]int64, len(g.Rows))
	for i := range times {
		at, column, err := out.Plan.timing.read(g, i)
		if times[i] = at; err != nil {
			out.fail(g, i, column, err, false)
		} else if at == table.NoTime {
			out.missing[column]++
		}
	}
	out.Batch.Times = times
}

// findConversations leaves a batch without any if no record has two IP addresses.
func (out *Parsed) findConversations() {
	b, found := out.Batch, false
	conversations, sources := make([]uint64, b.Len()), make([]uint32, b.Len())
	for i := range b.Connections {
		conversations[i], sources[i] = b.Connections[i].Conversation().Keys()
		found = found || sources[i] != 0
	}
	if found {
		b.Conversations, b.Sources = conversations, sources
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// readSources tells attackers apart where there are no conversations.
func (out *Parsed) readSources(g *format.Cells) {
	sources := make([]uint32, len(g.Rows))
	var lower []byte
	for i := range sources {
		text := g.Cell(i, out.Plan.source)
		if cell.IsMissing(text) {
			continue
		}
		lower = append(lower[:0], text...)
		for k := range lower {
			lower[k] |= 0x20 // digits, dots and colons have this bit already
		}
		sources[i] = max(crc32.Checksum(lower, castagnoli), 1)
	}
	out.Batch.Sources = sources
}

func (out *Parsed) readIDs(g *format.Cells) {
	const usualLength = 30 // that of a Community ID
	if n := len(out.Plan.ids); n > 0 {
		out.Batch.IDs = make([]table.Text, 0, n+1)
	}
	for _, id := range out.Plan.ids {
		column := table.Text{Name: id.name}
		if len(g.Rows) > 0 {
			column.Grow(len(g.Rows), min(len(g.Raw(0, id.place))+2, usualLength))
		}
		for i := range g.Rows {
			if text := g.Cell(i, id.place); id.grouped {
				column.Append(bytes.ReplaceAll(text, []byte{','}, nil))
			} else {
				column.Append(text)
			}
		}
		out.Batch.IDs = append(out.Batch.IDs, column)
	}
	if out.Plan.communityID {
		column := table.Text{Name: "community_id"}
		column.Grow(len(g.Rows), usualLength)
		var id []byte
		for i := range out.Batch.Connections {
			id = out.Batch.Connections[i].AppendCommunityID(id[:0])
			column.Append(id)
		}
		out.Batch.IDs = append(out.Batch.IDs, column)
	}
}
