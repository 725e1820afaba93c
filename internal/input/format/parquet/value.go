package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// A formatter appends a value as a cell of text.
type formatter func(text []byte, v parquet.Value) []byte

// formatterOf returns the formatter that writes a type as a CSV file would have it.
func formatterOf(t parquet.Type) formatter {
	logical := t.LogicalType()
	if logical == nil {
		return formatPhysical
	}
	switch l := logical.Value.(type) {
	case *meta.TimestampType:
		return timeUnit{l.Unit.Value.Duration(), true}.format
	case *meta.DateType:
		return func(text []byte, v parquet.Value) []byte {
			return time.Unix(integer(v)*secondsADay, 0).UTC().AppendFormat(text, time.DateOnly)
		}
	case *meta.TimeType:
		return func(text []byte, v parquet.Value) []byte {
			return time.Unix(0, integer(v)*int64(l.Unit.Value.Duration())).UTC().AppendFormat(text, "15:04:05.999999999")
		}
	case *meta.DecimalType:
		return func(text []byte, v parquet.Value) []byte { return appendDecimal(text, v, int(l.Scale)) }
	case *meta.Float16Type:
		return formatHalf
	case *meta.UUIDType:
		return func(text []byte, v parquet.Value) []byte { return hex.AppendEncode(text, v.ByteArray()) }
	case *meta.IntType:
		if !l.IsSigned {
			return formatUnsigned
		}
	}
	return formatPhysical
}

func timeOfDayUnit(t parquet.Type) time.Duration {
	if logical := t.LogicalType(); logical != nil {
		if l, ok := logical.Value.(*meta.TimeType); ok {
			return l.Unit.Value.Duration()
		}
	}
	return 0
}

const secondsADay = 24 * 60 * 60

func formatPhysical(text []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(text, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(text, integer(v), 10)
	case parquet.Float:
		return appendFloat(text, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(text, v.Double(), 64)
	case parquet.Int96:
		// Spark's time stamp: nanoseconds of the day, and then the Julian day.
		const julianEpoch = 2440588
		parts := v.Int96()
		return appendTime(text, time.Unix((int64(parts[2])-julianEpoch)*secondsADay, int64(parts[1])<<32|int64(parts[0])))
	default:
		return append(text, v.ByteArray()...)
	}
}

func formatHalf(text []byte, v parquet.Value) []byte {
	return appendFloat(text, float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), 32)
}

func formatUnsigned(text []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(text, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(text, v.Uint64(), 10)
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendTime(text []byte, t time.Time) []byte { return t.UTC().AppendFormat(text, time.RFC3339Nano) }

func appendFloat(text []byte, value float64, bits int) []byte {
	if size := math.Abs(value); size > 1e20 || size < 1e-10 {
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, value, 'f', -1, bits)
}

// appendDecimal writes v × 10^−scale. As bytes, v is big-endian two's complement.
func appendDecimal(text []byte, v parquet.Value, scale int) []byte {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return appendFloat(text, float64(integer(v))/math.Pow10(scale), 64)
	}
	digits := v.ByteArray()
	whole := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	value, _ := whole.Float64()
	return appendFloat(text, value/math.Pow10(scale), 64)
}
