package demo

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/swapcon/swapcon/internal/base/atomicfile"
)

// manifest lists the checksums of the files that a run left, so that the next run can
// tell them from a user's.
const manifest = ".swapcon-demo"

const otherFolder = "hint: name another folder with -o"

// files are all that the demo writes.
var files = []string{
	huntLogs + "/conn.log", huntLogs + "/dns.log", huntLogs + "/ssl.log", huntLogs + "/http.log",
	"findings.csv", "sheet.csv", "first.swapcon",
	"2020.log", "2020-test.log", "2026.log", "2026-test.log", "rules.yaml",
	"office.swapcon", "round1.csv", "round1.swapcon", "round2.csv", "adapted.swapcon",
	"incidents.csv", "drift.html", "report.html",
}

// checkFolder refuses a folder in which one of the demo's names is taken by a user's file.
func checkFolder(dir string) error {
	known, _ := os.ReadFile(filepath.Join(dir, manifest)) // without one, no file is the demo's
	for _, name := range files {
		path := filepath.Join(dir, name)
		line, err := checksum(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || !strings.Contains(string(known), line) {
			return fmt.Errorf("%s is not as the demo left it, and the demo replaces no file of yours\n%s", path, otherFolder)
		}
	}
	return nil
}

func writeManifest() error {
	return atomicfile.Write(manifest, func(w io.Writer) error {
		for _, name := range files {
			if line, err := checksum(name); err == nil {
				fmt.Fprint(w, line)
			}
		}
		return nil
	})
}

// checksum returns a regular file's line in the manifest.
func checksum(path string) (string, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fs.ErrInvalid
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return fmt.Sprintf("%x  %s\n", sum.Sum(nil), info.Name()), errors.Join(err, f.Close())
}
