package swapcon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/wire"
)

// A container is a type of file that has a fileHeader and then a body in CBOR.
type container struct {
	name string
	// The line end in the magic catches a transfer in text mode.
	magic   [8]byte
	version uint32
	// errOther is for a file of any other type.
	errOther error
}

var (
	modelFile   = container{"model", [8]byte{0x89, 'S', 'W', 'A', 'P', 'C', '\r', '\n'}, FormatVersion, ErrNotModel}
	encoderFile = container{"encoder", [8]byte{0x89, 'S', 'W', 'A', 'P', 'E', '\r', '\n'}, EncoderVersion, ErrNotEncoder}
)

// A fileHeader is stored in little-endian order.
type fileHeader struct {
	Magic    [8]byte
	Version  uint32
	Size     uint32 // of the body
	Checksum uint32 // CRC-32 (IEEE) of the body
}

func (c container) write(w io.Writer, state any) (int64, error) {
	body, err := wire.Marshal(state)
	if err != nil {
		return 0, err
	}
	if len(body) > MaxModelBytes {
		return 0, problem.Errorf(ErrModelTooLarge, "the %s takes %d MiB, and the limit is %d", c.name, len(body)>>20, MaxModelBytes>>20)
	}
	header, err := binary.Append(nil, binary.LittleEndian, fileHeader{c.magic, c.version, uint32(len(body)), crc32.ChecksumIEEE(body)})
	if err != nil {
		return 0, err
	}
	return io.Copy(w, io.MultiReader(bytes.NewReader(header), bytes.NewReader(body)))
}

// read returns the body, once it matches the header.
func (c container) read(r io.Reader) ([]byte, error) {
	var header fileHeader
	err := binary.Read(r, binary.LittleEndian, &header)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, err
	case header.Magic != c.magic:
		return nil, c.mistaken(header.Magic)
	case header.Version > c.version:
		return nil, problem.Errorf(ErrUnsupportedModel, "the %s file has format version %d, and this release reads up to %d\nhint: upgrade swapcon", c.name, header.Version, c.version)
	case header.Version == 0 || header.Size > MaxModelBytes:
		return nil, c.damaged(errors.New("its header is invalid"))
	}
	body, err := readUpTo(r, int(header.Size)+1)
	switch {
	case err != nil:
		return nil, err
	case len(body) < int(header.Size):
		return nil, c.damaged(errors.New("it is cut short"))
	case len(body) > int(header.Size) || crc32.ChecksumIEEE(body) != header.Checksum:
		return nil, c.damaged(errors.New("its checksum does not match"))
	}
	return body, nil
}

// readUpTo is io.ReadAll for at most n bytes. Its buffer grows in few steps, and only
// as bytes arrive, since n may be a damaged header's.
func readUpTo(r io.Reader, n int) (data []byte, err error) {
	const first, growth = 256 << 10, 16
	for len(data) < n && err == nil {
		grown := make([]byte, min(n, max(first, growth*len(data))))
		var read int
		read, err = io.ReadFull(r, grown[copy(grown, data):])
		data = grown[:len(data)+read]
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data, err
}

// mistaken returns the error for a file that begins with another magic.
func (c container) mistaken(magic [8]byte) error {
	switch magic {
	case encoderFile.magic:
		return problem.Errorf(c.errOther, "this is an encoder, not a model: it has learnt from no labels, and cannot score")
	case modelFile.magic:
		return problem.Errorf(c.errOther, "this is a model, not an encoder")
	}
	return c.errOther
}

func (c container) damaged(cause error) error {
	return problem.Errorf(ErrDamagedModel, "the %s file is damaged: %w\nhint: copy it again, or train a new one", c.name, cause)
}

func saveFile(path string, content io.WriterTo) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := content.WriteTo(w)
		return err
	})
}

func loadFile[T any](path string, read func(io.Reader) (*T, error)) (*T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}
