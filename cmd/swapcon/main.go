// Command swapcon trains, measures and runs detectors of network attacks.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/internal/base/records"
	"github.com/swapcon/swapcon/internal/base/text"
)

func main() {
	prepareHeap()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends the process at once. SIGTERM does not, as timeout(1) sends two.
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run carries out a command line, and returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &checkedWriter{w: stdout}
	cmd, err := newRoot(args, out, stderr).ExecuteContextC(ctx)
	if out.err != nil && !errors.As(err, new(failure)) {
		err = failure{out.err} // cobra's own help, version and completion count too
	}
	var failed failure
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "swapcon: interrupted")
		return 1
	case errors.Is(err, swapcon.ErrNotModel):
		fmt.Fprintf(stderr, "swapcon: %s\nusage: %s\n", text.SafeLines(withHints(err)), cmd.UseLine())
		return 1
	case errors.As(err, &failed):
		fmt.Fprintln(stderr, "swapcon:", text.SafeLines(withHints(err)))
		return 1
	}
	message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ") // cobra indents suggestions with a tab
	fmt.Fprintf(stderr, "swapcon: %s\nhint: see %s --help\n", text.SafeLines(message), cmd.CommandPath())
	return 2
}

func newRoot(args []string, stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "swapcon",
		Short: "Detect network attacks, also when traffic changes and attacks are rare",
		Long: `swapcon finds infected hosts in network flows with no labels, learns from a few verdicts
which flows are attacks, and says when the traffic has changed. It reads Zeek and Suricata
logs, packet captures, NetFlow, VPC flow logs and tables.

FILE is a file, a folder or - for standard input. Its format is found from the
content, and gzip and zstd are read as they are. Results go to standard output and
messages to standard error. The exit status is 0 when done, 1 on failure and 2 for
wrong usage.`,
		Example: `  swapcon demo
  swapcon hunt /opt/zeek/logs/2026-03-02
  swapcon train conn.log --rules rules.yaml -o conn.swapcon
  swapcon score conn.swapcon today.log --incidents`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addGroup(root, "Start here", demoCommand(), huntCommand(), consoleCommand(), inspectCommand())
	addGroup(root, "Detect attacks", trainCommand(), evalCommand(), scoreCommand(), flowsCommand())
	addGroup(root, "Keep up with change", driftCommand(), selectCommand(), adaptCommand())
	addGroup(root, "Run live", watchCommand(), serveCommand(), publishCommand())
	addGroup(root, "Experiment", pretrainCommand(), embedCommand(), resampleCommand(), studyCommand())
	addVersion(root)
	polishUsage(root)
	completeFlags(root)
	return root
}

// A failure is an error in the work itself. Any other is one of usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// A session is where one command's output goes.
type session struct {
	out  io.Writer
	err  io.Writer
	bars *bars
}

// action adapts the work of a command, which starts once its usage is found right.
func action(work func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := loadRules(cmd.Flags()); err != nil {
			return err
		}
		s := &session{out: cmd.OutOrStdout(), err: cmd.ErrOrStderr(), bars: newBars(cmd.ErrOrStderr())}
		defer s.bars.clear()
		defer limitCores(cmd.Flags())()
		if err := work(cmd.Context(), s, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// say prints a message for the user, apart from the results.
func (s *session) say(format string, args ...any) {
	s.bars.clear()
	fmt.Fprintln(s.err, text.Safe(fmt.Sprintf(format, args...)))
}

// sayInTurn returns a say that is safe for concurrent use.
func (s *session) sayInTurn() func(format string, args ...any) {
	var mu sync.Mutex
	return func(format string, args ...any) {
		mu.Lock()
		defer mu.Unlock()
		s.say(format, args...)
	}
}

func (s *session) notes(notes []string) {
	for _, note := range notes {
		s.say("note: %s", note)
	}
}

// show prints a result: as a JSON document, or else for people.
func (s *session) show(asJSON bool, document any, forPeople func(io.Writer)) error {
	s.bars.clear()
	if !asJSON {
		forPeople(s.out)
		return nil
	}
	encoded, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = s.out.Write(append(text.AppendSafeJSON(nil, encoded), '\n'))
	return err
}

// A checkedWriter remembers its first error, so that a full disk fails the command.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = records.WriteLines(c.w, p)
	}
	return n, c.err
}

// Size implements incidentlist.Terminal.
func (c *checkedWriter) Size() (width, height int) {
	if f, ok := c.w.(*os.File); ok {
		width, height, _ = term.GetSize(int(f.Fd())) // zero if it is no terminal
	}
	return width, height
}

// unchecked returns the writer under a checkedWriter, or w itself.
func unchecked(w io.Writer) io.Writer {
	if checked, ok := w.(*checkedWriter); ok {
		return checked.w
	}
	return w
}
