package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/swapcon/swapcon/internal/lab/simulate"
)

// natsServer is the real server as a command, so that a test can kill it.
func natsServer() {
	o, err := server.ConfigureOptions(flag.NewFlagSet("nats-server", flag.ExitOnError), os.Args[1:], nil, nil, nil)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	o.Host, o.JetStream = "127.0.0.1", true
	s := server.New(o)
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

// A process runs until it is killed or the test ends.
type process struct {
	*exec.Cmd
	turn sync.Mutex
	log  bytes.Buffer
}

func (p *process) Write(data []byte) (int, error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	return p.log.Write(data)
}

func (p *process) said(words string) bool {
	p.turn.Lock()
	defer p.turn.Unlock()
	return strings.Contains(p.log.String(), words)
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// A lab is a folder with the processes that run in it.
type lab struct {
	*testing.T
	dir string
}

func (l lab) check(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

func (l lab) start(stdin io.Reader, name string, args ...string) *process {
	p := &process{Cmd: exec.Command(name, args...)}
	p.Dir, p.Stdin, p.Stderr = l.dir, stdin, p
	p.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "NATS_") })
	l.check(p.Start())
	l.Cleanup(func() {
		if p.kill(); l.Failed() && name == "swapcon" {
			l.Logf("%s:\n%s", p, &p.log)
		}
	})
	return p
}

func (l lab) await(what string, done func() bool) {
	l.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("waited in vain for %s", what)
		}
	}
}

// cluster starts three servers, and returns them by name with their URLs.
func (l lab) cluster() (servers map[string]*process, urls string) {
	var clients, routes []string
	var held []net.Listener
	for range 3 {
		for _, list := range []*[]string{&clients, &routes} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			l.check(err)
			held, *list = append(held, listener), append(*list, "nats://"+listener.Addr().String())
		}
	}
	for _, listener := range held {
		l.check(listener.Close())
	}
	servers = map[string]*process{}
	for i, client := range clients {
		name := fmt.Sprint("n", i)
		servers[name] = l.start(nil, "nats-server", "--name", name, "--store_dir", name, "--port", client[strings.LastIndex(client, ":")+1:],
			"--cluster_name", "test", "--cluster", routes[i], "--routes", strings.Join(routes, ","))
	}
	return servers, strings.Join(clients, ",")
}

// attacks returns the lines of a simulated log of nothing but attacks, so that every
// record that is scored is counted in an incident. Its last line, a day later, closes them.
func attacks(l lab) (lines [][]byte, records int) {
	flows := simulate.Flows(simulate.Options{Rows: 60_000, Seed: 2, AttackShare: 0.5})
	flows = slices.DeleteFunc(flows, func(f simulate.Flow) bool { return f.Attack == "" })
	records = len(flows)
	late := flows[0]
	late.Time = flows[records-1].Time.Add(24 * time.Hour)
	var log bytes.Buffer
	l.check(simulate.WriteZeek(&log, append(flows, late, late), false))
	return slices.Collect(bytes.Lines(log.Bytes())), records
}

// An update is what a test compares of an incident's event.
type update struct {
	Event   struct{ ID, Action string }
	Swapcon struct {
		Incident struct {
			Alerts, Folded, Flows int
			MeanScore             float64 `json:"mean_score"`
		}
	}
	Rule struct{ Name string }
}

func appendUpdate(l lab, updates []update, line []byte) []update {
	var u update
	if l.check(json.Unmarshal(line, &u)); !strings.HasPrefix(u.Event.Action, "incident") {
		return updates
	}
	// Only the end of an input closes a behaviour's incident this soon, and NATS has no end.
	if u.Event.Action == "incident-closed" && u.Rule.Name != "" {
		return updates
	}
	return append(updates, u)
}

// undisturbed returns the updates of one watch that reads the lines itself.
func (l lab) undisturbed(lines [][]byte) (updates []update) {
	watch := l.start(bytes.NewReader(bytes.Join(lines, nil)), "swapcon", "watch", "model", "--sensor", "a", "-o", "events")
	l.check(watch.Wait())
	events, err := os.ReadFile(filepath.Join(l.dir, "events"))
	l.check(err)
	for line := range bytes.Lines(events) {
		updates = appendUpdate(l, updates, line)
	}
	return updates[:len(updates)-1] // the end of its input closes the late records' incident
}

// An observer asks the cluster how things stand.
type observer struct {
	lab
	js jetstream.JetStream
}

func patiently[T any](o observer, what string, ask func(context.Context) (T, error)) (answer T) {
	o.await(what, func() bool {
		ctx, cancel := context.WithTimeout(o.Context(), time.Second)
		defer cancel()
		var err error
		answer, err = ask(ctx)
		return err == nil
	})
	return answer
}

func (o observer) stream(name string) jetstream.Stream {
	return patiently(o, name, func(ctx context.Context) (jetstream.Stream, error) { return o.js.Stream(ctx, name) })
}

func (o observer) consumer() *jetstream.ConsumerInfo {
	return patiently(o, "the consumer", func(ctx context.Context) (jetstream.Consumer, error) {
		return o.js.Consumer(ctx, "SWAPCON_RECORDS", "swapcon-a")
	}).CachedInfo()
}

func (o observer) updates() (updates []update) {
	alerts := o.stream("SWAPCON_ALERTS")
	for i := range alerts.CachedInfo().State.LastSeq {
		message := patiently(o, "an alert", func(ctx context.Context) (*jetstream.RawStreamMsg, error) { return alerts.GetMsg(ctx, i+1) })
		updates = appendUpdate(o.lab, updates, message.Data)
	}
	return updates
}

// TestClusterLosesAWorkerAndAServer kills the worker that has the sensor and the server
// that leads its records, while more are coming. Every record must be scored once,
// and as it would have been without the failures.
func TestClusterLosesAWorkerAndAServer(t *testing.T) {
	t.Parallel()
	l := lab{t, t.TempDir()}
	servers, urls := l.cluster()
	var training bytes.Buffer
	l.check(simulate.WriteZeek(&training, simulate.Flows(simulate.Options{Rows: 8000, Seed: 1, AttackShare: 0.3}), true))
	l.check(l.start(&training, "swapcon", "train", "-", "--model", "boost", "--max-fpr", "0.5", "-o", "model").Wait())
	lines, records := attacks(l)
	want := l.undisturbed(lines)

	var workers []*process
	for range 2 {
		worker := l.start(nil, "swapcon", "watch", "model", "--nats", urls, "--sensors", "a", "--nats-takeover", "2s")
		l.await("a worker", func() bool { return worker.said("waiting for records") })
		workers = append(workers, worker)
	}
	conn, err := nats.Connect(urls, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	l.check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	l.check(err)
	o := observer{l, js}
	config := o.stream("SWAPCON_RECORDS").CachedInfo().Config
	if config.Replicas != 3 {
		t.Fatalf("the records have %d replicas", config.Replicas)
	}
	config.MaxMsgSize = 8 << 10 // for hundreds of messages
	patiently(o, "smaller messages", func(ctx context.Context) (jetstream.Stream, error) { return js.UpdateStream(ctx, config) })

	// The last third is held back, so that the kills are sure to come within the feed.
	killed := make(chan struct{})
	feed, pipe, err := os.Pipe()
	l.check(err)
	defer feed.Close()
	go func() {
		defer pipe.Close()
		_, _ = pipe.Write(bytes.Join(lines[:len(lines)*2/3], nil))
		select {
		case <-killed:
			_, _ = pipe.Write(bytes.Join(lines[len(lines)*2/3:], nil))
		case <-t.Context().Done():
		}
	}()
	leader := o.stream("SWAPCON_RECORDS").CachedInfo().Cluster.Leader
	publisher := l.start(feed, "swapcon", "publish", "--nats", urls, "--sensor", "a")
	l.await("the load", func() bool { return o.consumer().AckFloor.Stream >= 30 })
	first := slices.IndexFunc(workers, func(p *process) bool { return p.said("starting at message 1 ") })
	workers[first].kill()
	servers[leader].kill()
	close(killed)

	l.check(publisher.Wait())
	last := o.stream("SWAPCON_RECORDS").CachedInfo().State.LastSeq
	l.await("the last message", func() bool { return o.consumer().AckFloor.Stream == last })
	got, scored := o.updates(), 0
	for _, u := range got {
		if u.Event.Action == "incident-closed" {
			scored += u.Swapcon.Incident.Alerts - u.Swapcon.Incident.Folded
		}
	}
	t.Logf("%d records in %d messages gave %d updates", records, last, len(got))
	if scored != records || !workers[1-first].said("took over") {
		t.Errorf("the incidents count %d of %d records", scored, records)
	}
	// Where the events of behaviours fall among the model's depends on how the records are cut.
	for _, updates := range [][]update{got, want} {
		slices.SortStableFunc(updates, func(a, b update) int { return strings.Compare(a.Rule.Name, b.Rule.Name) })
	}
	if len(got) != len(want) {
		t.Fatalf("%d updates, and %d from an undisturbed watch", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("update %d is %+v, and %+v in an undisturbed watch", i, got[i], want[i])
		}
	}
}

func TestPublishTakesCredentialsFromTheEnvironment(t *testing.T) {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir(),
		Username: "dmz", Password: "secret", AuthTimeout: 30,
	})
	l := lab{t, t.TempDir()}
	l.check(err)
	s.Start()
	defer s.Shutdown()
	l.await("the server", func() bool { return s.ReadyForConnections(time.Second) })
	log := filepath.Join(l.dir, "flows.csv")
	l.check(os.WriteFile(log, []byte("a,b\n1,2\n"+strings.Repeat("5", 9<<20)+",6\n3,4\n"), 0o600))
	t.Setenv("NATS_URL", s.ClientURL())
	t.Setenv("NATS_USER", "dmz")
	for password, want := range map[string]string{"secret": "published 2 records to swapcon.records.dmz in 2 messages; skipped 1 line too long for a message", "secret2": "Authorization Violation"} {
		t.Setenv("NATS_PASSWORD", password)
		var said bytes.Buffer
		if run(t.Context(), []string{"publish", log, "--sensor", "dmz"}, io.Discard, &said); !strings.Contains(said.String(), want) || strings.Contains(said.String(), "secret") {
			t.Errorf("got %q, want %q", &said, want)
		}
	}
}
