package follow

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

const (
	// maxZstdWindow is the most that the zstd command accepts unasked.
	maxZstdWindow = 128 << 20
	// mostFingerprints bounds their cache to about 16 MB.
	mostFingerprints = 4096
)

type decompressor func(io.Reader) (io.Reader, error)

// decompressors are by file extension.
var decompressors = map[string]decompressor{
	".gz":  func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	".bz2": func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	".xz":  func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) },
	".lz4": func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil },
	// With one decoder there is no goroutine, and so nothing to close.
	".zst": func(r io.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	},
}

// A logFile gives the content of a plain or a compressed file.
type logFile struct {
	*os.File
	// decompress is nil for a plain file, which needs none of the other fields.
	decompress decompressor
	stream     io.Reader
	// window is the content from offset on that has been taken from the stream, and err what ended that.
	window []byte
	offset int64
	err    error
}

func openLog(path string, decompress decompressor) (*logFile, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file\nhint: name the log itself, such as conn.log, or give a pipe on standard input", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &logFile{File: file, decompress: decompress}, nil
}

func (l *logFile) close() {
	if l != nil {
		_ = l.Close() // it was only read
	}
}

// content reads from the start, and leaves ReadAt where it is.
func (l *logFile) content() (io.Reader, error) {
	raw := io.NewSectionReader(l.File, 0, math.MaxInt64)
	if l.decompress == nil {
		return raw, nil
	}
	return l.decompress(bufio.NewReader(raw))
}

func (l *logFile) fingerprint() (fingerprint, error) {
	content, err := l.content()
	if err != nil {
		return fingerprint{}, err
	}
	return fingerprintOf(content)
}

// ReadAt decompresses each byte once as long as the offsets do not fall.
func (l *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if l.decompress == nil || offset < 0 {
		return l.File.ReadAt(p, offset)
	}
	if l.stream == nil || offset < l.offset {
		l.stream, l.err = l.content()
		l.window, l.offset = nil, 0
	}
	kept := l.window[min(offset-l.offset, int64(len(l.window))):]
	if skip := offset - l.offset - int64(len(l.window)); skip > 0 && l.err == nil {
		_, l.err = io.CopyN(io.Discard, l.stream, skip)
	}
	l.window, l.offset = slices.Grow(append(l.window[:0], kept...), max(len(p)-len(kept), 0)), offset
	// io.ReadFull would make the end of the content look like a file that is cut short.
	for len(l.window) < len(p) && l.err == nil {
		var n int
		n, l.err = l.stream.Read(l.window[len(l.window):len(p)])
		l.window = l.window[:len(l.window)+n]
	}
	if n := copy(p, l.window); n < len(p) {
		return n, l.err
	}
	return len(p), nil
}

// remaining returns how many bytes are known to follow offset. In a compressed file
// that is only as far as it has been decompressed, and 1 for all the rest.
func (l *logFile) remaining(offset int64) int64 {
	n := max(l.offset+int64(len(l.window))-offset, 0)
	if l.err == nil {
		n++
	}
	return n
}

// An entry is a file that may be part of the log, as it was listed.
type entry struct {
	path string
	fs.FileInfo
	label
	// live says that it is at the followed path.
	live bool

	// The rest is set by Follower.load.
	loaded bool
	start  fingerprint
	err    error
}

var errMoved = errors.New("the file has changed since it was listed")

// open returns errMoved unless the path still leads to the listed file.
func (e *entry) open() (*logFile, error) {
	file, err := openLog(e.path, e.decompress)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errMoved
	} else if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !os.SameFile(info, e.FileInfo) {
		file.close()
		return nil, errMoved
	}
	return file, nil
}

// A version is one state of a file, and the key of its fingerprint.
type version struct {
	path           string
	inode          uint64
	size, modified int64
}

// load takes an entry's fingerprint. That of an unreadable file is made from its size
// and time, so that it too can be marked as dealt with.
func (f *Follower) load(e *entry) *entry {
	if e.loaded || e.Size() == 0 {
		return e
	}
	key := version{e.path, inode(e.FileInfo), e.Size(), e.ModTime().UnixNano()}
	var cached bool
	if e.start, cached = f.fingerprints[key]; cached {
		e.loaded = true
		return e
	}
	file, err := e.open()
	if err == nil {
		e.start, err = file.fingerprint()
		file.close()
	}
	if e.loaded, e.err = true, err; err != nil {
		e.start, _ = fingerprintOf(bytes.NewReader(fmt.Append(nil, key.size, key.modified)))
		f.moved = f.moved || errors.Is(err, errMoved)
	}
	// A recent file could change again within the same tick of the file system's clock.
	if e.start.Inode = key.inode; err == nil && f.age(e) > writeSkew {
		if len(f.fingerprints) >= mostFingerprints {
			clear(f.fingerprints)
		}
		f.fingerprints[key] = e.start
	}
	return e
}
