package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Team is For on workers that stay, for loops that follow each other within
// microseconds, where waking a goroutine would cost as much as the work.
//
// Each worker starts on the same share of every loop, which keeps data in its
// core's cache, and then helps with the other shares. Nobody waits for a worker
// that has not started, so a team that gets fewer cores than it has workers
// carries on with those it gets.
type Team struct {
	shares []share
	work   func(worker, i int)
	round  atomic.Int64
	left   atomic.Int64
	closed atomic.Bool
	group  sync.WaitGroup
}

// A share is the state of one worker, on a cache line of its own.
type share struct {
	// span holds the end of the share above the next index to be claimed.
	span   atomic.Uint64
	asleep atomic.Bool
	wake   chan struct{}
	_      [40]byte
}

// NewTeam starts a team for a thread setting. The caller must call Close.
func NewTeam(threads int) *Team {
	t := &Team{shares: make([]share, Threads(threads))}
	for worker := range t.shares {
		t.shares[worker].wake = make(chan struct{}, 1)
	}
	for worker := 1; worker < len(t.shares); worker++ {
		t.group.Go(func() { t.serve(worker) })
	}
	return t
}

// Size returns the number of workers, the caller of For among them.
func (t *Team) Size() int { return len(t.shares) }

// For calls work for each i below n and waits. The worker number is below Size
// and held by one call at a time. Only one goroutine may call For.
func (t *Team) For(n int, work func(worker, i int)) {
	t.work = work
	t.left.Store(int64(n))
	for worker := range t.shares {
		lo, hi := n*worker/t.Size(), n*(worker+1)/t.Size()
		t.shares[worker].span.Store(uint64(hi)<<32 | uint64(lo))
	}
	t.startRound()
	t.drain(0)
	t.shares[0].await(func() bool { return t.left.Load() == 0 })
}

// Close ends the workers.
func (t *Team) Close() {
	t.closed.Store(true)
	t.startRound()
	t.group.Wait()
}

func (t *Team) startRound() {
	t.round.Add(1)
	for worker := 1; worker < len(t.shares); worker++ {
		t.shares[worker].notify()
	}
}

func (t *Team) serve(worker int) {
	for {
		seen := t.round.Load()
		if t.closed.Load() {
			return
		}
		t.drain(worker)
		t.shares[worker].await(func() bool { return t.round.Load() != seen })
	}
}

// drain reads t.work only after a claim. The loop cannot end before that index
// is done, so even a worker that comes late calls the right function.
func (t *Team) drain(worker int) {
	for k := range t.shares {
		s := &t.shares[(worker+k)%len(t.shares)]
		for span := s.span.Load(); uint32(span) < uint32(span>>32); span = s.span.Load() {
			if !s.span.CompareAndSwap(span, span+1) {
				continue
			}
			t.work(worker, int(uint32(span)))
			if t.left.Add(-1) == 0 {
				t.shares[0].notify()
			}
		}
	}
}

// await spins for about the length of one piece of work, giving way to other
// goroutines as it goes, and then sleeps until notified.
func (s *share) await(ready func() bool) {
	const spins, yieldEvery = 1 << 16, 1 << 11
	for spin := 1; spin < spins; spin++ {
		if ready() {
			return
		}
		if spin%yieldEvery == 0 {
			runtime.Gosched()
		}
	}
	s.asleep.Store(true)
	for !ready() {
		<-s.wake
	}
	s.asleep.Store(false)
}

func (s *share) notify() {
	if s.asleep.Load() {
		Signal(s.wake)
	}
}
