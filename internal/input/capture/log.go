package capture

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/swapcon/swapcon/conn"
	"github.com/swapcon/swapcon/internal/base/problem"
	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/input/format"
	"github.com/swapcon/swapcon/internal/input/zeeklog"
)

// A Log yields the connections of some captures, each when it has ended. A
// connection may go on from one capture into the next.
type Log struct {
	// SkipBad makes damage end a capture with a warning. By default it is an error.
	SkipBad bool
	// Names makes Source give host names too.
	Names bool

	open     func() (capture io.Reader, name string, err error)
	table    *Table
	ended    []zeeklog.Entry
	names    []conn.Name
	err      error
	warnings []string

	// file is the capture under way, of which packets have been read.
	file    *file
	name    string
	packets int
	latest  time.Time
	// ending says that the table is being emptied, a part at a time.
	ending bool
}

// NewLog reads the captures that open returns in turn, until it gives io.EOF.
func NewLog(open func() (capture io.Reader, name string, err error)) *Log {
	l := &Log{open: open}
	l.table = NewTable(0, func(e *zeeklog.Entry) { l.ended = append(l.ended, *e) })
	return l
}

// Read returns the next connections in the memory of buffer, or an error such as io.EOF.
func (l *Log) Read(buffer []zeeklog.Entry) ([]zeeklog.Entry, error) {
	for l.ended, l.names = buffer[:0], nil; l.err == nil && max(len(l.ended), len(l.names)) < format.BatchRows/2; {
		l.err = l.step()
	}
	if len(l.ended)+len(l.names) > 0 {
		return l.ended, nil
	}
	return nil, l.err
}

// step takes in a packet, or moves to the next capture.
func (l *Log) step() error {
	switch {
	case l.ending:
		return l.finish()
	case l.file == nil:
		return l.nextFile()
	}
	frame, err := l.file.next()
	if err != nil {
		return l.endFile(err)
	}
	if l.packets++; l.packets == 1 && l.latest.Sub(frame.Time) > time.Second {
		l.table.Flush() // this capture is no sequel to the last
	}
	l.latest = frame.Time
	l.table.Add(frame)
	return nil
}

func (l *Log) nextFile() error {
	capture, name, err := l.open()
	if errors.Is(err, io.EOF) {
		l.ending = true
		l.table.beginFlush()
		return nil
	}
	if l.name, l.packets = name, 0; err == nil {
		l.file, err = openFile(capture)
	}
	return err
}

func (l *Log) endFile(err error) error {
	failure := l.file.failure
	l.file = nil
	switch {
	case failure != nil && !l.SkipBad:
		return failure
	case errors.Is(err, io.EOF):
	case errors.Is(err, io.ErrUnexpectedEOF):
		l.warn("%s is cut off in mid-packet, after %s", l.name, text.Count(l.packets, "whole packet"))
	case l.SkipBad:
		l.warn("%s is damaged after %s, and the rest is skipped", l.name, text.Count(l.packets, "packet"))
	default:
		return problem.Errorf(format.ErrMalformed, "the capture is damaged at packet %d: %w", l.packets+1, err)
	}
	return nil
}

func (l *Log) finish() error {
	if l.table.endNext() {
		return nil
	}
	switch n := l.table.counts; {
	case n.Connections > 0:
		return io.EOF
	case n.UnknownLink > 0:
		return fmt.Errorf("link type %d is not supported\nhint: capture on an Ethernet interface, or on \"any\"", n.Link)
	default:
		return fmt.Errorf("no records: the capture has %s and no IP connection", text.Count(n.Packets, "whole packet"))
	}
}

func (l *Log) warn(format string, args ...any) {
	l.warnings = append(l.warnings, fmt.Sprintf(format, args...))
}

// Name returns that of the capture that was opened last, to which any error belongs.
func (l *Log) Name() string { return l.name }

// Counts says what has been read so far.
func (l *Log) Counts() Counts { return l.table.Counts() }

// Warnings are sentences on whatever the log lacks.
func (l *Log) Warnings() []string {
	return append(l.warnings[:len(l.warnings):len(l.warnings)], l.Counts().Warnings()...)
}
