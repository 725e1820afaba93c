// Package atomicfile writes output files that appear whole or not at all, and
// never in place of an input or of labels that a person has filled in. It also locks
// files of state, so that one process at a time writes them.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Write gives write a temporary file and, if it succeeds, moves that to path.
// A device or pipe, which cannot be replaced, is written directly.
func Write(path string, write func(io.Writer) error) error { return writeAs(path, 0o666, write) }

// WriteOwn is Write for a file that only its owner may read, unless it replaces one that others may.
func WriteOwn(path string, write func(io.Writer) error) error { return writeAs(path, 0o600, write) }

func writeAs(path string, mode fs.FileMode, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return describe(path, err)
		}
		return errors.Join(write(f), f.Close())
	}
	target := resolve(path)
	f, err := createBeside(target, mode)
	if err != nil {
		return describe(path, err)
	}
	defer discard(f)
	if old != nil {
		if err := f.Chmod(old.Mode().Perm()); err != nil {
			return describe(path, err)
		}
	}
	buffer := bufio.NewWriter(namedWriter{f, path})
	if err := write(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if err := keepLabels(path); err != nil {
		return err
	}
	return install(f, path, target)
}

// A namedWriter is a temporary file whose errors speak of the path that it will have.
type namedWriter struct {
	file *os.File
	path string
}

func (n namedWriter) Write(p []byte) (int, error) {
	written, err := n.file.Write(p)
	if err != nil {
		err = describe(n.path, err)
	}
	return written, err
}

// Check finds out, before long work, whether Write could create path and whether
// that would replace one of the inputs, which may be folders, or filled-in labels.
func Check(path string, inputs ...string) error {
	if old, err := os.Stat(path); err == nil {
		switch {
		case old.IsDir():
			return fmt.Errorf("cannot write %s: it is a folder", path)
		case !old.Mode().IsRegular():
			return nil
		}
		if err := NotInput(path, inputs...); err != nil {
			return err
		}
	}
	f, err := createBeside(resolve(path), 0o600)
	if err != nil {
		return describe(path, err)
	}
	discard(f)
	return nil
}

// NotInput refuses a path that is one of the inputs, even one that does not exist yet,
// or that holds filled-in labels.
func NotInput(path string, inputs ...string) error {
	sameName := func(input string) bool {
		a, _ := filepath.Abs(input)
		b, _ := filepath.Abs(path)
		return a == b
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	if isInput(resolve(path), inputs) || slices.ContainsFunc(inputs, sameName) {
		return fmt.Errorf("cannot write %s: it is also an input\nhint: choose another name for the output", path)
	}
	return keepLabels(path)
}

// WritePrivate is Write for state that only its owner may read, and that one process
// writes again and again. The temporary file has a fixed name, so crashes leave just one.
func WritePrivate(path string, data []byte) error {
	target := resolve(path)
	_ = os.Remove(target + ".tmp") // any failure shows in the next step
	f, err := os.OpenFile(target+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return describe(path, err)
	}
	defer discard(f)
	if _, err := f.Write(data); err != nil {
		return describe(path, err)
	}
	return install(f, path, target)
}

// install moves a temporary file to the target of path, once it is on disk.
func install(f *os.File, path, target string) error {
	for _, step := range []func() error{f.Sync, f.Close, func() error { return os.Rename(f.Name(), target) }} {
		if err := step(); err != nil {
			return describe(path, err)
		}
	}
	return nil
}

// isInput reports whether path, or a folder that holds it, is among the inputs.
func isInput(path string, inputs []string) bool {
	var known []fs.FileInfo
	for _, input := range inputs {
		stat := func() (fs.FileInfo, error) { return os.Stat(input) }
		if input == "-" {
			stat = os.Stdin.Stat
		}
		if info, err := stat(); err == nil {
			known = append(known, info)
		}
	}
	return Within(path, known...)
}

// Within reports whether path is one of the given files, or lies under one.
func Within(path string, outer ...fs.FileInfo) bool {
	for path, _ = filepath.Abs(path); ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err == nil && slices.ContainsFunc(outer, func(o fs.FileInfo) bool { return os.SameFile(info, o) }) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// resolve follows links, so that a link stays a link and its target is replaced.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside is os.CreateTemp with permissions of the caller's choice.
func createBeside(path string, mode fs.FileMode) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), ".swapcon-"+rand.Text()[:12])
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// discard removes a temporary file if it is still there.
func discard(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}

// describe names the file that the user asked for, and not the temporary one.
func describe(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
