package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var codecs = parquet.FileCompressionCodecs(boundedCodec{&parquet.Snappy}, boundedCodec{&parquet.Zstd}, boundedCodec{&parquet.Gzip},
	boundedCodec{&parquet.Brotli}, boundedCodec{&parquet.Lz4Raw}, boundedCodec{parquet.LookupCompressionCodec(meta.Lz4)})

// A boundedCodec decodes only into dst, which has the size that the page header
// states. The library's own codecs grow it without limit.
type boundedCodec struct{ compress.Codec }

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxPageBytes)) // only a bad option fails
	return decoder
})

func (c boundedCodec) Decode(dst, src []byte) (_ []byte, err error) {
	var stream io.Reader
	switch {
	case len(src) == 0: // a version 2 page of only nulls
		return dst[:0], nil
	case c.Codec == &parquet.Zstd:
		return zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
	case c.Codec == &parquet.Snappy:
		if n, err := snappy.DecodedLen(src); err != nil || n > len(dst) {
			return nil, errSize
		}
		return snappy.Decode(dst, src)
	case c.Codec == &parquet.Lz4Raw:
		return decodeLZ4(dst, src)
	case c.CompressionCodec() == meta.Lz4:
		return decodeHadoopLZ4(dst, src)
	case c.Codec == &parquet.Brotli:
		stream = brotli.NewReader(bytes.NewReader(src))
	default:
		if stream, err = gzip.NewReader(bytes.NewReader(src)); err != nil {
			return nil, err
		}
	}
	plain, err := io.ReadAll(io.LimitReader(stream, int64(len(dst))+1))
	if len(plain) > len(dst) {
		return nil, errSize
	}
	return dst[:copy(dst, plain)], err
}

func decodeLZ4(dst, src []byte) ([]byte, error) {
	n, err := lz4.UncompressBlock(src, dst)
	if err != nil { // the same for damage as for a lack of room
		return nil, errSize
	}
	return dst[:n], nil
}

// decodeHadoopLZ4 reads blocks that each follow their plain and their compressed size.
// Other writers gave one bare block the same codec number.
func decodeHadoopLZ4(dst, src []byte) ([]byte, error) {
	n := 0
	for rest := src; len(rest) > 0; {
		if len(rest) < 8 || int64(binary.BigEndian.Uint32(rest[4:])) > int64(len(rest)-8) {
			return decodeLZ4(dst, src)
		}
		end := 8 + int(binary.BigEndian.Uint32(rest[4:]))
		block, err := decodeLZ4(dst[n:], rest[8:end])
		if err != nil || uint32(len(block)) != binary.BigEndian.Uint32(rest) {
			return decodeLZ4(dst, src)
		}
		n, rest = n+len(block), rest[end:]
	}
	return dst[:n], nil
}
