package conn

import (
	"cmp"
	"slices"

	"github.com/swapcon/swapcon/table"
)

// A Group is a set of features that is switched on or off as a whole.
type Group string

// The groups.
const (
	// Own is the protocol, service, state, duration, bytes and packets.
	Own Group = "own"
	// Port is the destination port.
	Port Group = "port"
	// Scan says what else the source did in the minute before.
	Scan Group = "scan"
	// Kyoto is the window features that Kyoto 2006+ describes.
	Kyoto Group = "kyoto"
)

// Groups lists every group, and DefaultGroups those that are on unless others are chosen.
var (
	Groups        = []Group{Own, Port, Scan, Kyoto}
	DefaultGroups = []Group{Own, Port, Scan}
)

// A feature is a category or a number of the record, or else one of its context.
type feature struct {
	name     string
	group    Group
	category func(*Record) string
	number   func(*Record) float64
	context  int
}

var features = []feature{
	{name: "proto", group: Own, category: func(r *Record) string { return r.Protocol }},
	{name: "service", group: Own, category: func(r *Record) string { return cmp.Or(r.Service, "other") }},
	{name: "conn_state", group: Own, category: func(r *Record) string { return r.State }},
	{name: "duration", group: Own, number: func(r *Record) float64 { return r.Duration }},
	{name: "orig_bytes", group: Own, number: func(r *Record) float64 { return r.Sent.Bytes }},
	{name: "resp_bytes", group: Own, number: func(r *Record) float64 { return r.Received.Bytes }},
	{name: "pkts", group: Own, number: func(r *Record) float64 { return r.Packets }},
	{name: "orig_pkts", group: Own, number: func(r *Record) float64 { return r.Sent.Packets }},
	{name: "resp_pkts", group: Own, number: func(r *Record) float64 { return r.Received.Packets }},
	{name: "orig_ip_bytes", group: Own, number: func(r *Record) float64 { return r.Sent.counted() }},
	{name: "resp_ip_bytes", group: Own, number: func(r *Record) float64 { return r.Received.counted() }},
	{name: "orig_pkt_size", group: Own, number: func(r *Record) float64 { return r.Sent.packetSize() }},
	{name: "id.resp_p", group: Port, number: func(r *Record) float64 { return float64(r.Destination.Port()) }},

	{name: "src_failed_hosts", group: Scan, context: sourceFailedHosts},
	{name: "src_failed_ports", group: Scan, context: sourceFailedPorts},
	{name: "src_repeats", group: Scan, context: sourceRepeats},
	{name: "src_failed_rate", group: Scan, context: sourceFailedRate},

	{name: "count", group: Kyoto, context: pairCount},
	{name: "same_srv_rate", group: Kyoto, context: pairServiceRate},
	{name: "serror_rate", group: Kyoto, context: pairErrorRate},
	{name: "srv_serror_rate", group: Kyoto, context: serviceErrorRate},
	{name: "dst_host_count", group: Kyoto, context: hostCount},
	{name: "dst_host_srv_count", group: Kyoto, context: hostServiceCount},
	{name: "dst_host_same_src_port_rate", group: Kyoto, context: hostPortRate},
	{name: "dst_host_serror_rate", group: Kyoto, context: hostErrorRate},
	{name: "dst_host_srv_serror_rate", group: Kyoto, context: hostServiceErrorRate},
}

var featureByKey = func() map[string]*feature {
	index := map[string]*feature{}
	for i := range features {
		index[table.Key(features[i].name)], index[features[i].name] = &features[i], &features[i]
	}
	return index
}()

func findFeature(name string) *feature {
	if f := featureByKey[name]; f != nil {
		return f
	}
	return featureByKey[table.Key(name)]
}

// isContextual is false for nil.
func (f *feature) isContextual() bool { return f != nil && f.category == nil && f.number == nil }

// counted returns the bytes as the sensor counted them. A model is for one kind of sensor.
func (t Traffic) counted() float64 { return cmp.Or(t.FrameBytes, t.IPBytes) }

func (t Traffic) packetSize() float64 {
	if t.Packets <= 0 || t.counted() < 0 {
		return Unset
	}
	return t.counted() / t.Packets
}

// Schema returns the features of some groups.
func Schema(groups ...Group) (schema table.Schema) {
	for _, f := range features {
		if !slices.Contains(groups, f.group) {
			continue
		}
		field := table.Field{Name: f.name}
		if f.category != nil {
			field.Type = table.Category
		}
		schema = append(schema, field)
	}
	return schema
}

// NeedsWindow reports whether a feature depends on other connections.
func NeedsWindow(name string) bool {
	return findFeature(name).isContextual()
}

// Fill sets row i of rows to the features of records[i], and takes each record
// into the window after that. The schema is any part of [Schema], and gets the
// levels that occur. Other columns are left as they are.
func (w *Window) Fill(rows *table.Table, records []Record) {
	FillOwn(rows, records)
	w.FillContext(rows, records)
}

// FillOwn is the part of [Window.Fill] that needs no other connection, and so can
// run on several batches at once.
func FillOwn(rows *table.Table, records []Record) {
	for j, column := range rows.Columns {
		switch f := findFeature(rows.Schema[j].Name); {
		case f == nil:
		case f.category != nil:
			rows.Schema[j].Levels = fillCategories(column, records, f.category)
		case f.number != nil:
			fillNumbers(column, records, f.number)
		}
	}
}

// FillContext is the part of [Window.Fill] that takes batches in order of arrival.
func (w *Window) FillContext(rows *table.Table, records []Record) {
	var (
		contextual [contextSize][]float32
		groups     []Group
	)
	for j, column := range rows.Columns {
		if f := findFeature(rows.Schema[j].Name); f.isContextual() {
			contextual[f.context], groups = column, append(groups, f.group)
		}
	}
	if groups == nil {
		return
	}
	kyoto := slices.Contains(groups, Kyoto)
	for i := range records {
		var c context
		w.observe(&records[i], kyoto, &c)
		for k, column := range &contextual {
			if column != nil {
				column[i] = c[k]
			}
		}
	}
}

func fillNumbers(column []float32, records []Record, number func(*Record) float64) {
	const largest = 1e38
	for i := range records {
		if x := number(&records[i]); x >= 0 && x < largest {
			column[i] = float32(x)
		} else {
			column[i] = table.Missing()
		}
	}
}

func fillCategories(column []float32, records []Record, category func(*Record) string) (levels []string) {
	const fewLevels = 8 // a search beats the map up to here
	codes := map[string]float32{"": table.Missing()}
	last, code := "", table.Missing()
	for i := range records {
		if level := category(&records[i]); level != last {
			var known bool
			if k := slices.Index(levels[:min(len(levels), fewLevels)], level); k >= 0 {
				code = float32(k)
			} else if code, known = codes[level]; !known {
				code = float32(len(levels))
				codes[level], levels = code, append(levels, level)
			}
			last = level
		}
		column[i] = code
	}
	return levels
}
