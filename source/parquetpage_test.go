package source

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

var parquetCodecs = []compress.Codec{&parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Brotli}

// A testCodec writes pages as other programs do.
type testCodec struct {
	compress.Codec
	id     meta.CompressionCodec
	encode func(src []byte) ([]byte, error)
}

func (c testCodec) CompressionCodec() meta.CompressionCodec { return c.id }
func (c testCodec) Encode(_, src []byte) ([]byte, error)    { return c.encode(src) }

func rawLZ4(src []byte) ([]byte, error) { return parquet.Lz4Raw.Encode(nil, src) }

func hadoopLZ4(src []byte) ([]byte, error) {
	block, err := rawLZ4(src)
	sizes := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(src))), uint32(len(block)))
	return append(sizes, block...), err
}

// withChunkMetadata gives a column chunk a key that has no value, as the format allows.
func withChunkMetadata(t *testing.T, file string) string {
	f, err := parquet.OpenFile(strings.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	f.Metadata().RowGroups[0].Columns[0].MetaData.KeyValueMetadata = []meta.KeyValue{{Key: "sensor", Value: "?"}}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), f.Metadata())
	if err != nil {
		t.Fatal(err)
	}
	const valueField = "\x18\x01?"
	footer = bytes.Replace(footer, []byte("sensor"+valueField), []byte("sensor"), 1)
	end := len(file) - 8 - int(binary.LittleEndian.Uint32([]byte(file[len(file)-8:])))
	return file[:end] + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

func TestParquetOfOtherWriters(t *testing.T) {
	plain, csv := parquetAndCSV(t, 200)
	files := map[string]string{"column chunk metadata": withChunkMetadata(t, plain)}
	files["Hadoop LZ4"], _ = parquetAndCSV(t, 200, parquet.Compression(testCodec{&parquet.Lz4Raw, meta.Lz4, hadoopLZ4}))
	files["Hadoop LZ4 in two blocks"], _ = parquetAndCSV(t, 200, parquet.Compression(testCodec{&parquet.Lz4Raw, meta.Lz4, func(src []byte) ([]byte, error) {
		first, _ := hadoopLZ4(src[:len(src)/2])
		second, err := hadoopLZ4(src[len(src)/2:])
		return append(first, second...), err
	}}))
	files["legacy LZ4"], _ = parquetAndCSV(t, 200, parquet.Compression(testCodec{&parquet.Lz4Raw, meta.Lz4, rawLZ4}))
	want, _, _ := read(csv, Options{})
	for name, file := range files {
		if got, _, err := read(file, Options{}); err != nil || got != want {
			t.Errorf("%s: got %.100q, %v", name, got, err)
		}
	}
	lzo, _ := parquetAndCSV(t, 9, parquet.Compression(testCodec{&parquet.Lz4Raw, meta.LZO, rawLZ4}))
	if _, _, err := read(lzo, Options{}); err == nil || !strings.Contains(err.Error(), "LZO is not supported") || strings.Contains(err.Error(), "damaged") {
		t.Errorf("LZO: got %v", err)
	}
}

// A version 2 page of only nulls may hold no compressed data at all.
func TestParquetEmptyPage(t *testing.T) {
	type row struct {
		Absent *float32 `parquet:"absent,optional"`
		Size   int32    `parquet:"size"`
		Label  bool     `parquet:"label"`
	}
	want, _, _ := read("absent,size,label\n,4,true\n,9,false\n", Options{})
	for _, codec := range parquetCodecs {
		var file bytes.Buffer
		err := parquet.Write(&file, []row{{nil, 4, true}, {nil, 9, false}}, parquet.DataPageVersion(2),
			parquet.Compression(testCodec{codec, codec.CompressionCodec(), func(src []byte) ([]byte, error) {
				if len(src) == 0 {
					return nil, nil
				}
				return codec.Encode(nil, src)
			}}))
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := read(file.String(), Options{}); err != nil || got != want {
			t.Errorf("%v: got %q, %v", codec, got, err)
		}
	}
}

func TestParquetPageLargerThanItsHeaderStates(t *testing.T) {
	for _, codec := range parquetCodecs {
		file, _ := parquetAndCSV(t, 9, parquet.Compression(testCodec{codec, codec.CompressionCodec(), func(src []byte) ([]byte, error) {
			return codec.Encode(nil, append(bytes.Clone(src), make([]byte, 4096)...))
		}}))
		if _, _, err := read(file, Options{}); err == nil || !strings.Contains(err.Error(), "damaged") || !strings.Contains(err.Error(), "size") {
			t.Errorf("%v: got %v", codec, err)
		}
	}
}

func TestDamagedParquetAllocatesLittle(t *testing.T) {
	for i, codec := range parquetCodecs {
		file, _ := parquetAndCSV(t, 9, parquet.Compression(codec), parquet.DataPageVersion(1+i%2))
		refused := 0
		for at := 5 + i; at < len(file)-5; at += 3 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			// Wherever a size is expected, these bytes give a very large one.
			if _, _, err := read(file[:at]+"\xfe\xff\xff\xff\x07"+file[at+5:], Options{Threads: 1}); err != nil {
				refused++
			}
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
				t.Fatalf("%v: damage at byte %d takes %d bytes", codec, at, after.TotalAlloc-before.TotalAlloc)
			}
		}
		if refused < len(file)/30 {
			t.Errorf("%v: only %d damaged files were refused", codec, refused)
		}
	}
}

func TestParquetDeltaEncodings(t *testing.T) {
	type row struct {
		Size    int64  `parquet:"size,optional,delta"`
		Service string `parquet:"service,optional,delta"`
		State   string `parquet:"state"`
	}
	rows := make([]row, 700)
	csv := lines("size,service,state", len(rows), func(i int) string {
		rows[i] = row{int64(1 + i*i%1009), strings.Repeat("ab", i%7), fmt.Sprint("s", i%13)}
		return fmt.Sprintf("%d,%s,%s", rows[i].Size, rows[i].Service, rows[i].State)
	})
	want, _, _ := read(csv, Options{})
	for i, codec := range slices.Concat(parquetCodecs, []compress.Codec{&parquet.Uncompressed}) {
		var file bytes.Buffer
		if err := parquet.Write(&file, rows, parquet.Compression(codec), parquet.DataPageVersion(1+i%2)); err != nil {
			t.Fatal(err)
		}
		if got, _, err := read(file.String(), Options{}); err != nil || got != want {
			t.Errorf("%v: got %.100q, %v", codec, got, err)
		}
	}
}

// A rawPage is a page of a required column. It states its true size unless size is set.
type rawPage struct {
	encoding    meta.Encoding
	count, size int32
	body        []byte
}

// parquetOfPages returns a file in which each column has the given pages, compressed with zstd.
func parquetOfPages(t *testing.T, kind meta.Type, columns int, pages ...rawPage) string {
	marshal := func(v any) []byte {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	var chunk []byte
	var rows int64
	for _, p := range pages {
		body, _ := parquet.Zstd.Encode(nil, p.body)
		h := meta.PageHeader{Type: meta.DataPage, CompressedPageSize: int32(len(body)), UncompressedPageSize: max(p.size, int32(len(p.body)))}
		h.DataPageHeader.V, h.DataPageHeader.Valid = meta.DataPageHeader{NumValues: p.count, Encoding: p.encoding}, true
		chunk, rows = slices.Concat(chunk, marshal(&h), body), rows+int64(p.count)
	}
	file, group := []byte("PAR1"), meta.RowGroup{NumRows: rows}
	schema := []meta.SchemaElement{{Name: "root", NumChildren: thrift.New(int32(columns))}}
	for j := range columns {
		name := fmt.Sprint("c", j)
		schema = append(schema, meta.SchemaElement{Name: name, Type: thrift.New(kind), RepetitionType: thrift.New(meta.Required)})
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: meta.ColumnMetaData{
			Type: kind, PathInSchema: []string{name}, Codec: meta.Zstd, NumValues: rows, DataPageOffset: int64(len(file)), TotalCompressedSize: int64(len(chunk)),
		}})
		file = append(file, chunk...)
	}
	footer := marshal(&meta.FileMetaData{Version: 1, Schema: schema, NumRows: rows, RowGroups: []meta.RowGroup{group}})
	return string(file) + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

func TestSmallParquetCannotClaimMuchMemory(t *testing.T) {
	// zeros is a delta-encoded list that takes two bytes for each 65,536 values.
	zeros := func(n int) []byte {
		header := binary.AppendUvarint(append(binary.AppendUvarint(nil, 1<<16), 1), uint64(n))
		return append(header, make([]byte, 1+2*((n+1<<16-2)>>16))...)
	}
	deltas := func(first, rest int32, n int) []byte {
		data, _ := parquet.DeltaBinaryPacked.EncodeInt32(nil, append([]int32{first}, slices.Repeat([]int32{rest}, n-1)...))
		return data
	}
	const many, long = 1 << 25, 1 << 20
	longPrefixes := slices.Concat(deltas(0, long, 600), deltas(long, 0, 600), make([]byte, long))
	oneLarge := rawPage{meta.Plain, 1, 400 << 20, make([]byte, 8)}
	if got, _, err := read(parquetOfPages(t, meta.Int64, 2, rawPage{meta.DeltaBinaryPacked, 2, 0, zeros(2)}), Options{}); err != nil || strings.Count(got, "0 0") != 2 {
		t.Fatalf("a sound file gives %q, %v", got, err)
	}
	for name, c := range map[string]struct{ file, want string }{
		"integers":      {parquetOfPages(t, meta.Int64, 1, rawPage{meta.DeltaBinaryPacked, 2, 0, zeros(many)}), "impossible size"},
		"lengths":       {parquetOfPages(t, meta.ByteArray, 1, rawPage{meta.DeltaLengthByteArray, 2, 0, zeros(many)}), "impossible size"},
		"suffixes":      {parquetOfPages(t, meta.ByteArray, 1, rawPage{meta.DeltaByteArray, 2, 0, append(zeros(2), zeros(many)...)}), "impossible size"},
		"long prefixes": {parquetOfPages(t, meta.ByteArray, 1, rawPage{meta.DeltaByteArray, 600, 0, longPrefixes}), "limit of 512 MiB"},
		"many columns":  {parquetOfPages(t, meta.Int64, 5, rawPage{meta.DeltaBinaryPacked, many, 0, zeros(many)}), "limit of 1 GiB"},
		"stated sizes":  {parquetOfPages(t, meta.Int64, 1, oneLarge, oneLarge, oneLarge), "impossible size"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := read(c.file, Options{})
		if runtime.ReadMemStats(&after); err == nil || !strings.Contains(err.Error(), c.want) || after.TotalAlloc-before.TotalAlloc > 64<<20 {
			t.Errorf("%s: %d bytes take %d, and give %v", name, len(c.file), after.TotalAlloc-before.TotalAlloc, err)
		}
	}
}
