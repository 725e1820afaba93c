//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/swapcon/swapcon/internal/lab/simulate"
)

// A sameRecords sends one text through every interface, cut at random.
type sameRecords struct {
	*testing.T
	folder, text string
	rng          *rand.Rand
	// flags go to every command that scores.
	flags []string
	// noModel leaves the model out of watch.
	noModel bool
}

func (s *sameRecords) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *sameRecords) path(name string) string { return filepath.Join(s.folder, name) }

func (s *sameRecords) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return string(data)
}

// start runs a command whose messages go to a file of that name, and its results to NAME.out.
func (s *sameRecords) start(name string, args ...string) (cmd *exec.Cmd, stdin io.WriteCloser) {
	if args[0] != "train" && args[0] != "publish" {
		args = append(args, s.flags...)
	}
	if s.noModel && args[0] == "watch" {
		args = slices.Delete(args, 1, 2)
	}
	cmd = exec.CommandContext(s.Context(), "swapcon", args...)
	said, err := os.Create(s.path(name))
	s.must(err)
	defer said.Close()
	out, err := os.Create(s.path(name + ".out"))
	s.must(err)
	defer out.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.folder, out, said
	stdin, err = cmd.StdinPipe()
	s.must(err)
	s.must(cmd.Start())
	return cmd, stdin
}

func (s *sameRecords) wait(name string, cmd *exec.Cmd) string {
	if err := cmd.Wait(); err != nil {
		s.Fatalf("%s: %v\n%s", name, err, s.read(name))
	}
	return s.read(name + ".out")
}

func (s *sameRecords) await(what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("waited in vain for", what)
		}
	}
}

// address waits for a process to say where it listens.
func (s *sameRecords) address(name string) string {
	url := regexp.MustCompile(`http://[\d.:]+`)
	s.await(name, func() bool { return url.MatchString(s.read(name)) })
	return url.FindString(s.read(name))
}

// stopAfter stops a process once its metrics show so many records.
func (s *sameRecords) stopAfter(records int, name string, cmd *exec.Cmd) string {
	all := regexp.MustCompile(fmt.Sprintf(`(?m)^swapcon_records_total\{.*\} %d$`, records))
	s.await(name+"'s records", func() bool { return all.MatchString(s.body(http.Get(s.address(name) + "/metrics"))) })
	s.must(cmd.Process.Signal(syscall.SIGTERM))
	return s.wait(name, cmd)
}

func (s *sameRecords) body(response *http.Response, err error) string {
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != http.StatusOK {
		s.Fatalf("%s: %s", response.Status, body)
	}
	return string(body)
}

// dribble writes a text in pieces that end anywhere, small ones at first.
func (s *sameRecords) dribble(w io.Writer, text string) {
	for rest, most := text, 100; rest != ""; most += most / 2 {
		n := min(1+s.rng.IntN(most), len(rest))
		_, err := io.WriteString(w, rest[:n])
		s.must(err)
		rest = rest[n:]
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *sameRecords) stdin(args ...string) string {
	cmd, in := s.start("stdin", append([]string{"watch", "model", "--sensor", "dmz"}, args...)...)
	s.dribble(in, s.text)
	s.must(in.Close())
	return s.wait("stdin", cmd)
}

func (s *sameRecords) follow(args ...string) string {
	log, err := os.Create(s.path("growing"))
	s.must(err)
	cmd, _ := s.start("follow", append([]string{"watch", "model", "--sensor", "dmz", "--follow", "growing", "--no-checkpoint", "--metrics", ":0"}, args...)...)
	s.address("follow")
	s.dribble(log, s.text)
	s.must(log.Close())
	return s.stopAfter(sameRows, "follow", cmd)
}

// halves cuts the text between two records, and counts those of the first half.
func (s *sameRecords) halves() (first, second string, records int) {
	lines := slices.Collect(strings.Lines(s.text))
	cut := len(lines) - sameRows/2 + s.rng.IntN(100)
	records = sameRows
	for _, line := range lines[cut:] {
		if line[0] != '#' {
			records--
		}
	}
	return strings.Join(lines[:cut], ""), strings.Join(lines[cut:], ""), records
}

// restarted follows a log with one process for each half.
func (s *sameRecords) restarted(args ...string) string {
	first, second, records := s.halves()
	log, err := os.Create(s.path("resumed"))
	s.must(err)
	defer log.Close()
	run := func(text string, records int) string {
		_, err := log.WriteString(text)
		s.must(err)
		cmd, _ := s.start("restart", append([]string{"watch", "model", "--follow", "resumed", "--checkpoint", "place", "--metrics", ":0"}, args...)...)
		return s.stopAfter(records, "restart", cmd)
	}
	return run(first, records) + run(second, sameRows-records)
}

// writeVerdicts contradicts the model on the conversations of some records. Every other
// benign verdict lapses at once.
func (s *sameRecords) writeVerdicts(scores []string) {
	text := "conversation,label,behaviour\n"
	for i, f := range simulate.Flows(simulate.Options{Rows: sameRows, Seed: 1, AttackShare: 0.1}) {
		conversation := fmt.Sprintf("%s > %s:%d/%s", f.SrcIP, f.DstIP, f.DstPort, f.Protocol)
		switch alert := strings.Contains(scores[i], "Alert:true"); {
		case alert && i%10 == 0:
			text += conversation + ",benign,\n"
		case alert && i%10 == 1:
			text += conversation + `,benign,"{""service"":{""of"":[""gopher""]}}"` + "\n"
		case i%500 == 0:
			text += conversation + ",attack,\n"
		}
	}
	s.must(os.WriteFile(s.path("verdicts.csv"), []byte(text), 0o600))
	s.flags = []string{"--verdicts", "verdicts.csv"}
}

// http repeats a table's header in each request.
func (s *sameRecords) http(header string) (scores, events string) {
	cmd, _ := s.start("http", "serve", "model", "--listen", ":0", "-o", "-")
	for lines, most := slices.Collect(strings.Lines(strings.TrimPrefix(s.text, header))), 2; len(lines) > 0; most += most / 2 {
		n := min(1+s.rng.IntN(most), len(lines))
		scores += s.body(http.Post(s.address("http")+"/v1/score?sensor=dmz&format=jsonl", "text/plain", strings.NewReader(header+strings.Join(lines[:n], ""))))
		lines = lines[n:]
	}
	return scores, s.stopAfter(sameRows, "http", cmd)
}

// nats has a worker for each half. They leave incidents open for the next.
func (s *sameRecords) nats() string {
	bus, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: s.path("nats"), NoSigs: true})
	s.must(err)
	bus.Start()
	defer bus.Shutdown()
	s.await("the server", func() bool { return bus.ReadyForConnections(time.Second) })
	publisher, in := s.start("publish", "publish", "--nats", bus.ClientURL(), "--sensor", "dmz")
	first, second, records := s.halves()
	work := func(text string, records int) string {
		s.dribble(in, text)
		worker, _ := s.start("worker", "watch", "model", "--nats", bus.ClientURL(), "--sensors", "dmz", "--metrics", ":0")
		return s.stopAfter(records, "worker", worker)
	}
	events := work(first, records) + work(second, sameRows-records)
	s.must(in.Close())
	s.wait("publish", publisher)
	return events
}

// reduce keeps the given fields of the lines that match, in order.
func (s *sameRecords) reduce(lines, match string, fields any) (kept []string) {
	for line := range strings.Lines(lines) {
		if regexp.MustCompile(match).MatchString(line) {
			s.must(json.Unmarshal([]byte(line), fields))
			kept = append(kept, fmt.Sprintf("%+v", fields))
		}
	}
	return kept
}

func (s *sameRecords) scores(lines string) []string {
	return s.reduce(lines, "", new(struct {
		Score           float64
		FlowScore       float64 `json:"flow_score"`
		Alert, Familiar bool
		Verdict         any // null would leave a string as the last line had it
	}))
}

func (s *sameRecords) incidents(lines, action string) []string {
	return slices.Sorted(slices.Values(s.reduce(lines, `"incident-`+action, new(struct {
		Message string
		Event   struct{ ID string }
		Swapcon struct {
			Incident struct {
				Mean     float64 `json:"mean_score"`
				Examples []struct {
					CommunityID string `json:"community_id"`
				}
			}
		}
	}))))
}

const sameRows = 3000

func TestEveryInterfaceGivesTheSameScoresAndIncidents(t *testing.T) {
	zeek := func(w io.Writer, flows []simulate.Flow) error { return simulate.WriteZeek(w, flows, true) }
	for name, write := range map[string]func(io.Writer, []simulate.Flow) error{"zeek": zeek, "table": simulate.WriteCSV, "json": writeSparseJSON} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &sameRecords{T: t, folder: t.TempDir(), rng: rand.New(rand.NewPCG(1, 2))}
			for seed, file := range []string{"training", "whole"} {
				var text bytes.Buffer
				s.must(write(&text, simulate.Flows(simulate.Options{Rows: sameRows, Seed: uint64(seed), AttackShare: 0.1})))
				s.must(os.WriteFile(s.path(file), text.Bytes(), 0o600))
				s.text = text.String()
			}
			command := func(args ...string) string {
				cmd, _ := s.start("file", args...)
				return s.wait("file", cmd)
			}
			command("train", "training", "--model", "boost", "-o", "model")
			s.writeVerdicts(s.scores(command("score", "model", "whole", "--format", "jsonl")))
			scores := s.scores(command("score", "model", "whole", "--format", "jsonl"))
			for _, verdict := range []string{"benign", "attack", "lapsed"} {
				if !slices.ContainsFunc(scores, func(line string) bool { return strings.Contains(line, verdict) }) {
					t.Errorf("no record's verdict is %s", verdict)
				}
			}
			if !slices.ContainsFunc(scores, func(line string) bool {
				var pooled, own float64
				_, err := fmt.Sscanf(line, "&{Score:%g FlowScore:%g", &pooled, &own)
				return err == nil && pooled != own && strings.Contains(line, "<nil>")
			}) {
				t.Error("pooling changes no score")
			}
			closed := s.incidents(command("score", "model", "whole", "--format", "jsonl", "--incidents", "--sensor", "dmz"), "closed")
			hunted := s.incidents(command("hunt", "whole", "--model", "model", "--format", "jsonl", "--sensor", "dmz"), "closed")
			if len(scores) != sameRows || len(closed) < 2 {
				t.Fatalf("the file gives %d scores and %d incidents", len(scores), len(closed))
			}
			same := func(what string, got, want []string) {
				if !slices.Equal(got, want) {
					t.Errorf("%s:\ngot  %.5q\nwant %.5q", what, got, want)
				}
			}
			header := ""
			if name == "table" {
				header = s.text[:strings.IndexByte(s.text, '\n')+1]
			}
			piped := s.stdin()
			answers, served := s.http(header)
			same("scores of standard input", s.scores(s.stdin("--scores", "--format", "jsonl")), scores)
			same("scores of --follow", s.scores(s.follow("--scores", "--format", "jsonl")), scores)
			same("scores across a restart", s.scores(s.restarted("--scores", "--format", "jsonl")), scores)
			same("scores of HTTP", s.scores(answers), scores)
			same("incidents of standard input", s.incidents(piped, "closed"), hunted)
			same("incidents of --follow", s.incidents(s.follow(), "closed"), hunted)
			same("incidents of HTTP", s.incidents(served, "closed"), closed)
			same("events of NATS", s.incidents(s.nats(), "(opened|grown)"), s.incidents(piped, "(opened|grown)"))
		})
	}
}

// writeSparseJSON writes a plain table whose records leave out what they lack.
func writeSparseJSON(w io.Writer, flows []simulate.Flow) error {
	for i, f := range flows {
		record := map[string]any{
			"timestamp": f.Time, "src_ip": f.SrcIP, "dst_ip": f.DstIP, "dst_port": f.DstPort, "protocol": f.Protocol,
			"state": f.State, "sent": f.SrcBytes, "received": f.DstBytes, "label": f.Attack != "",
		}
		if f.Service != "" {
			record["service"] = f.Service
		}
		if i == 1 {
			delete(record, "sent")
		}
		if err := json.NewEncoder(w).Encode(record); err != nil {
			return err
		}
	}
	return nil
}
