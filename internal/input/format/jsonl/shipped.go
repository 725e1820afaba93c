package jsonl

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/input/field"
	"github.com/swapcon/swapcon/internal/input/sensor"
)

var (
	// linePrefix is what syslog and Fluentd put before a record. It is not the end of a cut one.
	linePrefix = regexp.MustCompile(`^(?:[^{}"]|"[^{}":,])*[\s:>]\{ ?"`)
	// syslogLine starts one of the sensor's own messages, which syslog mixes with its records.
	syslogLine = regexp.MustCompile(`^(?:<\d+>|[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d |\d{4}-\d\d-\d\dT\S+ \S+ \S+: )[^{]*$`)
	sensorKey  = regexp.MustCompile(`"(?:event_type|id[._]orig_h|_path)\\?":`)
	// logName finds the log in a shipper's name for it, such as zeek.connection or bro:dns:json.
	logName = regexp.MustCompile(`(?:^|[._:/])(conn_long|conn|dns|ssl|http|quic)(?:ection)?(?:[._:-][^/]*)?$`)
)

// afterPrefix returns the sensor's record that a line has after a prefix, or nil.
func afterPrefix(line []byte) []byte {
	if start := bytes.IndexByte(line, '{'); start > 0 && linePrefix.Match(line) && sensorKey.Match(line[start:]) {
		return line[start:]
	}
	return nil
}

// An unwrapper gives back a sensor's record as it was before a shipper nested or renamed it.
type unwrapper struct {
	// parser is for a record that is a string in another.
	parser fastjson.Parser
	arena  fastjson.Arena
	walker walker
	// keys and values are those of the record under way. Each key ends in a NUL.
	keys   []byte
	values []*fastjson.Value
	// renamings has those of the lists of keys that were met.
	renamings map[string]renaming
	// changed says that some record was unwrapped, and estimated that its payloads were.
	changed, estimated bool
}

type renaming struct {
	*sensor.Renaming
	keys []string
}

// isOriginal reports whether an object is a record as its sensor wrote it.
func isOriginal(object *fastjson.Object) bool {
	if object.Get("ts") != nil {
		return object.Get("id.orig_h") != nil
	}
	return object.Get("timestamp") != nil && object.Get("event_type") != nil && object.Get("src_ip") != nil
}

// unwrap returns any other object as it is. The result is good until the next call.
func (u *unwrapper) unwrap(object *fastjson.Object) *fastjson.Object {
	if isOriginal(object) {
		return object
	}
	const deepest = 3
	if inner, holder := u.find(object, deepest); inner != nil {
		// The envelope may have the label. Its host and service are the shipper's own.
		object.Visit(func(key []byte, value *fastjson.Value) {
			if name := string(key); value != holder && inner.Get(name) == nil && (name == "label" || !field.ZeekRenames.Has(name)) {
				inner.Set(name, value)
			}
		})
		if object, u.changed = inner, true; isOriginal(object) {
			return object
		}
	}
	return u.rename(object)
}

// find returns the record among the values of an object, and the value that is or holds it.
func (u *unwrapper) find(object *fastjson.Object, depth int) (record *fastjson.Object, holder *fastjson.Value) {
	object.Visit(func(_ []byte, value *fastjson.Value) {
		if record != nil {
			return
		}
		inner := single(value)
		if text := inner.GetStringBytes(); bytes.IndexByte(text, '{') >= 0 && sensorKey.Match(text) {
			if inner, _ = u.parser.ParseBytes(text[bytes.IndexByte(text, '{'):]); !isSensorRecord(inner) {
				return
			}
		}
		if isSensorRecord(inner) {
			record, holder = inner.GetObject(), value
		} else if nested := inner.GetObject(); nested != nil && depth > 1 {
			record, holder = u.findBelow(nested, value, depth-1)
		}
	})
	return record, holder
}

// findBelow is find one level down, where a label may stand beside the record as well.
func (u *unwrapper) findBelow(nested *fastjson.Object, value *fastjson.Value, depth int) (*fastjson.Object, *fastjson.Value) {
	record, _ := u.find(nested, depth)
	if label := nested.Get("label"); record != nil && label != nil && record.Get("label") == nil {
		record.Set("label", label)
	}
	return record, value
}

// isSensorRecord tells a sensor's record from what Filebeat leaves of one, which has no addresses.
func isSensorRecord(value *fastjson.Value) bool {
	if kind := value.GetStringBytes("event_type"); kind != nil {
		return value.Exists("src_ip") || value.Exists("timestamp") && !value.Exists("flow_id")
	}
	return value.Exists("id.orig_h") || value.Exists("id_orig_h") || value.Exists("_path") && value.Exists("ts")
}

// single takes a value out of the array that Elasticsearch's fields put it in.
func single(value *fastjson.Value) *fastjson.Value {
	if list := value.GetArray(); len(list) == 1 && list[0].Type() != fastjson.TypeObject {
		return list[0]
	}
	return value
}

func (u *unwrapper) rename(object *fastjson.Object) *fastjson.Object {
	r := u.renamingOf(object)
	if r.Renaming == nil {
		return object
	}
	u.arena.Reset()
	record := u.arena.NewObject()
	for j, value := range u.values {
		switch own := r.Own[j]; {
		case own == "":
			record.Set(r.keys[j], value)
		case own == "_path":
			if match := logName.FindSubmatch(single(value).GetStringBytes()); match != nil {
				record.Set(own, u.arena.NewStringBytes(match[1]))
			} else if r.keys[j] == own || bytes.HasPrefix(value.GetStringBytes(), []byte("zeek.")) {
				record.Set(own, value)
			}
		case r.Sensor == sensor.Zeek:
			record.Set(own, single(value))
		case strings.HasPrefix(own, "dns.grouped."):
			u.setNested(record, own, value)
		default:
			u.setNested(record, own, single(value))
		}
	}
	u.restoreValues(record, r.Renaming)
	u.changed = true
	return record.GetObject()
}

// renamingOf also lists the object's values.
func (u *unwrapper) renamingOf(object *fastjson.Object) renaming {
	if u.renamings == nil {
		u.renamings = map[string]renaming{}
		u.walker.visit = func(key []byte, value *fastjson.Value) {
			u.keys, u.values = append(append(u.keys, bytes.ReplaceAll(key, []byte{0}, nil)...), 0), append(u.values, value)
		}
	}
	u.keys, u.values = u.keys[:0], u.values[:0]
	u.walker.walk(object)
	r, known := u.renamings[string(u.keys)]
	if !known {
		keys := string(u.keys)
		r.keys = strings.Split(keys, "\x00")[:len(u.values)]
		r.Renaming = sensor.FindRenaming(r.keys)
		u.renamings[keys] = r
	}
	return r
}

func (u *unwrapper) setNested(record *fastjson.Value, path string, value *fastjson.Value) {
	for parent, rest, ok := strings.Cut(path, "."); ok; parent, rest, ok = strings.Cut(path, ".") {
		if record.GetObject(parent) == nil {
			record.Set(parent, u.arena.NewObject())
		}
		record, path = record.Get(parent), rest
	}
	record.Set(path, value)
}

// restoreValues does for one record what sensor.Renaming.Bind does for a table, as records
// with and without their original text may be mixed.
func (u *unwrapper) restoreValues(record *fastjson.Value, r *sensor.Renaming) {
	duration, ok := number(record.Get("duration"))
	if ok && r.Nanoseconds {
		record.Set("duration", u.arena.NewNumberFloat64(duration/1e9))
	}
	if !ok || !r.LacksPayload {
		return
	}
	protocol, ipv6 := conn.ParseProtocol(cellOf(record.Get("proto"))), slices.Contains(record.GetStringBytes("id.orig_h"), ':')
	for _, side := range [...]string{"orig", "resp"} {
		size, hasSize := number(record.Get(side + "_ip_bytes"))
		if packets, hasPackets := number(record.Get(side + "_pkts")); hasSize && hasPackets {
			record.Set(side+"_bytes", u.arena.NewNumberFloat64(sensor.EstimatePayload(size, packets, protocol, ipv6)))
			u.estimated = true
		}
	}
}

func cellOf(value *fastjson.Value) string { return string(bytes.TrimSpace(appendCell(nil, value))) }

// number reads one that is in quotes too.
func number(value *fastjson.Value) (float64, bool) {
	x, err := strconv.ParseFloat(cellOf(value), 64)
	return x, err == nil
}
