package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	maxHeaderBytes = 1 << 20
	maxPageBytes   = 512 << 20
	maxPageValues  = 1 << 27
	// The decoded pages of one batch of rows may take baseBudget, and budgetPerByte for each byte of the file.
	baseBudget, budgetPerByte = 1 << 30, 100
)

// plainDictionary is what older writers call both a dictionary page's values and a data page's indexes.
var plainDictionary = parquet.PlainDictionary.Encoding()

const limitHint = "\nhint: save the file with smaller pages or row groups, or copy it again if it may be damaged"

var (
	errSize     = errors.New("a page states an impossible size")
	errPageSize = unsupportedError{fmt.Errorf("a Parquet page is over the limit of %d MiB or %d values"+limitHint, maxPageBytes>>20, maxPageValues)}
	errBudget   = unsupportedError{fmt.Errorf("the Parquet pages of one batch of rows need more memory than the limit of %d GiB plus %d times the size of the file"+limitHint, baseBudget>>30, budgetPerByte)}
)

// A pageChecker bounds the memory that a row group needs before any of it is decoded,
// because the library allocates whatever sizes the file states.
type pageChecker struct {
	file *io.SectionReader
	// rows are those of the row group, which are read batch at a time.
	rows, batch int64
	// budget is the memory that the columns so far leave, and stored the bytes of their pages.
	budget, stored int64
}

// check takes the most that a column chunk holds at once off the budget.
func (p *pageChecker) check(c *column, chunk *meta.ColumnMetaData) error {
	if chunk.Codec == meta.LZO {
		return unsupportedError{errors.New("the Parquet codec LZO is not supported\nhint: save the file with Snappy or zstd")}
	}
	at := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	end, buffer := min(at+chunk.TotalCompressedSize, p.file.Size()), bufio.NewReaderSize(nil, 64)
	var held, peak int64 // by the pages of the current batch, and of any
	for row := int64(0); row < p.rows; {
		var h meta.PageHeader
		buffer.Reset(io.NewSectionReader(p.file, at, maxHeaderBytes))
		r := new(thrift.CompactProtocol).NewReader(buffer)
		if err := thrift.NewDecoder(r).Decode(&h); err != nil {
			return err
		}
		body := io.NewSectionReader(p.file, at+int64(r.BytesRead()), int64(h.CompressedPageSize))
		length := int64(r.BytesRead()) + int64(h.CompressedPageSize)
		// Columns that share their pages would add up to more than the file.
		if at, p.stored = at+length, p.stored+length; min(h.CompressedPageSize, h.UncompressedPageSize) < 0 || at > end || p.stored > p.file.Size() {
			return errSize
		}
		count, size, err := c.measurePage(&h, body, p.budget-held)
		switch {
		case err != nil:
			return err
		case h.Type == meta.DictionaryPage:
			p.budget -= size
			continue
		case row+count > p.rows:
			return errSize
		}
		held += size
		if peak = max(peak, held); (row+count)/p.batch > row/p.batch {
			held = size * min((row+count)%p.batch, 1) // the next batch has only this page, if it ends within it
		}
		row += count
	}
	p.budget -= peak
	return nil
}

// measurePage returns the number of values in a page, and about how many bytes they take once decoded.
func (c *column) measurePage(h *meta.PageHeader, body *io.SectionReader, budget int64) (count, size int64, err error) {
	// Any value may take a word, and a dictionary's a slice too. Ordinary pages are compressed less than
	// suspectRatio times, and only Brotli can pass maxRatio, which is zstd's 4 bytes for a block of 128 KiB.
	const valueBytes, entryBytes, suspectRatio, maxRatio = 8, 32, 16, 32 << 10
	var encoding meta.Encoding
	switch {
	case h.Type == meta.DictionaryPage:
		count, encoding = int64(h.DictionaryPageHeader.V.NumValues), h.DictionaryPageHeader.V.Encoding
		if size = count * entryBytes; encoding == plainDictionary {
			encoding = meta.Plain
		}
	case h.DictionaryPageHeader.Valid:
		return 0, 0, errSize
	case h.Type == meta.DataPageV2:
		count, encoding = int64(h.DataPageHeaderV2.V.NumValues), h.DataPageHeaderV2.V.Encoding
	default:
		count, encoding = int64(h.DataPageHeader.V.NumValues), h.DataPageHeader.V.Encoding
	}
	stated := int64(max(h.CompressedPageSize, h.UncompressedPageSize))
	switch size = max(size, stated, count*max(c.fixedWidth, valueBytes)); {
	case count < 0, stated > maxRatio*(body.Size()+1) && c.codec.CompressionCodec() != meta.Brotli:
		return 0, 0, errSize
	case stated > maxPageBytes || count > maxPageValues || count*c.fixedWidth > maxPageBytes:
		return 0, 0, errPageSize
	case size > budget:
		return 0, 0, errBudget
	case !statesOwnCount(encoding) && stated <= suspectRatio*body.Size():
		return count, size, nil
	}
	levels, values, err := c.readPage(h, body)
	if err != nil {
		return 0, 0, err
	}
	decoded, err := decodedSize(encoding, values, count)
	switch size = max(size, decoded, 8*int64(levels)); {
	case decoded > maxPageBytes:
		err = errPageSize
	case size > budget:
		err = errBudget
	}
	return count, size, err
}

// readPage returns the length of a page's bit-packed levels, and its encoded values.
func (c *column) readPage(h *meta.PageHeader, body *io.SectionReader) (levels int, values []byte, err error) {
	values = make([]byte, body.Size())
	if _, err := io.ReadFull(body, values); err != nil {
		return 0, nil, err
	}
	compressed := c.codec.CompressionCodec() != meta.Uncompressed
	if v2 := h.DataPageHeaderV2.V; h.Type == meta.DataPageV2 {
		levels = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if min(v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength) < 0 || levels > len(values) {
			return 0, nil, errSize
		}
		values, compressed = values[levels:], compressed && (!v2.IsCompressed.Valid || v2.IsCompressed.V)
	}
	if compressed {
		if values, err = c.codec.Decode(make([]byte, h.UncompressedPageSize), values); err != nil {
			return 0, nil, err
		}
	}
	if h.Type == meta.DataPage && c.defined > 0 {
		if len(values) < 4 || int64(binary.LittleEndian.Uint32(values)) > int64(len(values)-4) {
			return 0, nil, errSize
		}
		levels = int(binary.LittleEndian.Uint32(values))
		values = values[4+levels:]
	}
	return levels, values, nil
}

// statesOwnCount reports whether the library goes by a count inside the page, and not by that of its header.
func statesOwnCount(e meta.Encoding) bool {
	return e == meta.DeltaBinaryPacked || e == meta.DeltaLengthByteArray || e == meta.DeltaByteArray || e == meta.ALP
}

// decodedSize returns what encoded values expand to, where count does not bound that.
// It refuses those that claim to be more than count.
func decodedSize(e meta.Encoding, values []byte, count int64) (size int64, err error) {
	if len(values) == 0 {
		return 0, nil
	}
	switch e {
	case meta.RLEDictionary, plainDictionary:
		if bits := int64(values[0]); bits > 0 {
			size = int64(len(values)) * 32 / bits
		}
	case meta.ALP:
		if len(values) < 7 || int64(binary.LittleEndian.Uint32(values[3:])) > count {
			err = errSize
		}
	case meta.DeltaBinaryPacked, meta.DeltaLengthByteArray:
		_, err = skipDeltas(values, count)
	case meta.DeltaByteArray: // the lengths of the prefixes, and then of the suffixes
		var suffixes []byte
		if suffixes, err = skipDeltas(values, count); err == nil {
			_, err = skipDeltas(suffixes, count)
		}
		if err == nil {
			size = int64(parquet.DeltaByteArray.EstimateDecodeByteArraySize(values))
		}
	}
	return size, err
}

// skipDeltas returns what follows a DELTA_BINARY_PACKED list of at most count integers.
func skipDeltas(data []byte, count int64) (rest []byte, err error) {
	varint := func() uint64 {
		value, n := binary.Uvarint(data)
		if n <= 0 {
			err = errSize
		}
		data = data[max(n, 0):]
		return value
	}
	blockSize, miniblocks, total, _ := varint(), varint(), varint(), varint()
	if err != nil || total > uint64(count) || blockSize > maxPageValues || miniblocks == 0 || miniblocks > blockSize {
		return nil, errSize
	}
	perMiniblock := int64(blockSize / miniblocks)
	for left := int64(total) - 1; left > 0; { // the header has the first
		if varint(); err != nil || miniblocks > uint64(len(data)) {
			return nil, errSize
		}
		end := int64(miniblocks)
		for _, bits := range data[:miniblocks] {
			if left > 0 {
				end, left = end+perMiniblock*int64(bits)/8, left-perMiniblock
			}
		}
		data = data[min(end, int64(len(data))):]
	}
	return data, nil
}
