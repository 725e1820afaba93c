// Package demo walks through swapcon's workflow on simulated traffic: a hunt finds infected hosts,
// and verdicts on them train a first model. Then a detector's traffic changes, drift says
// so, and a few labels bring the detector back.
//
// Each step runs the very command that it shows, and sums up what that command reports.
package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/swapcon/swapcon/internal/base/text"
	"github.com/swapcon/swapcon/internal/lab/simulate"
)

// A Command runs swapcon with args, and writes its results to out.
type Command func(ctx context.Context, args []string, out io.Writer) error

// Run prints the demo to out, and leaves its files in dir. It replaces no file but those
// that an earlier run left, unchanged. Until it returns, dir is the working directory.
func Run(ctx context.Context, out io.Writer, dir string, seed uint64, swapcon Command) (err error) {
	leave, err := enter(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, leave()) }()

	d := &demo{out: out, seed: seed, swapcon: swapcon}
	fmt.Fprintf(out, "All traffic here is simulated. It shows how swapcon is used, and nothing of its accuracy.\n\n   $ cd %s\n", text.Safe(dir))
	if d.current, err = writeInputs(seed); err != nil {
		return err
	}
	for i, step := range steps {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, step.title)
		if err := step.do(d, ctx); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "\nThe logs, rules and models are in %s, where each command above prints more.\nOpen drift.html and report.html there for the figures.\n", text.Safe(dir))
	fmt.Fprintf(out, "\nTo read the office's incidents and judge them on a web page:\n\n   $ swapcon console %s --state %s\n",
		text.Safe(filepath.Join(dir, huntLogs)), text.Safe(filepath.Join(dir, "console")))
	return nil
}

// A demo is the state of one run.
type demo struct {
	out     io.Writer
	seed    uint64
	swapcon Command
	current []simulate.Flow   // the truth about the log of 2026
	threats []simulate.Threat // and about the logs of the hunt
}

// run shows a command line and carries it out. Unless document is nil, it gets the results.
func (d *demo) run(ctx context.Context, line string, document any) error {
	fmt.Fprintf(d.out, "   $ swapcon %s\n", line)
	args := strings.Fields(line)
	if document != nil {
		args = append(args, "--json")
	}
	var results bytes.Buffer
	if err := d.swapcon(ctx, args, &results); err != nil || document == nil {
		return err
	}
	return json.Unmarshal(results.Bytes(), document)
}

// seeded adds the demo's seed to a command line.
func (d *demo) seeded(line string) string {
	if d.seed == 0 {
		return line
	}
	return fmt.Sprintf("%s --seed %d", line, d.seed)
}

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, "   "+format+"\n", args...) }

// enter makes dir the working directory, if the demo would destroy nothing there.
func enter(dir string) (leave func() error, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, otherFolder)
	}
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	home, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return func() error { return errors.Join(writeManifest(), os.Chdir(home)) }, os.Chdir(dir)
}
