package evidence

import (
	"math"
	"slices"
	"testing"

	"github.com/swapcon/swapcon/internal/base/random"
	"github.com/swapcon/swapcon/internal/learn/calibrate"
	"github.com/swapcon/swapcon/table"
)

// flows builds a stream in which host h's conversations are numbered from 1000 h.
type flows struct {
	rows   table.Table
	scores []float64
}

func (f *flows) add(conversation uint64, score float64, n int) *flows {
	for range n {
		f.rows.Conversations = append(f.rows.Conversations, random.Key(conversation))
		f.rows.Sources = append(f.rows.Sources, uint32(random.Key(conversation/1000))|1)
		f.scores = append(f.scores, score)
	}
	return f
}

func (f *flows) pooled(m *Memory, threshold float64) []float64 {
	scores := slices.Clone(f.scores)
	m.Pool(&f.rows, scores, Scale{Threshold: threshold}, nil)
	return scores
}

// last returns the pooled score of the last flow, at a threshold of 0.9.
func (f *flows) last() float64 {
	return f.pooled(new(Memory), 0.9)[len(f.scores)-1]
}

func randomFlows(seed uint64, n int, conversations uint64) *flows {
	f, rng := new(flows), random.New(seed)
	for range n {
		c := rng.Uint64N(conversations)
		f.add(c*250, []float64{0, 1, 0.5, calibrate.Sigmoid(float64(c%7) - 3 + rng.NormFloat64())}[min(rng.IntN(20), 3)], 1)
	}
	return f
}

func TestEarlierFlowsMoveAScore(t *testing.T) {
	if got := new(flows).add(1, 0.99, 20).add(1, 0.3, 1).last(); got <= 0.9 {
		t.Errorf("a quiet flow of a bad conversation scores %v", got)
	}
	if got := new(flows).add(1, 0.01, 20).add(1, 0.8, 1).last(); got > 0.1 {
		t.Errorf("a doubtful flow of a harmless conversation scores %v", got)
	}
	if got := new(flows).add(1, 0.9999, 50).add(2, 0.3, 1).last(); got <= 0.3 || got > 0.9 {
		t.Errorf("a harmless flow of a bad host scores %v", got)
	}
	if got := new(flows).add(1, 0.9999, 50).add(2000, 0.3, 1).last(); got != 0.3 {
		t.Errorf("the first flow of another host scores %v", got)
	}
}

func TestHarmlessTrafficBuysNoSilence(t *testing.T) {
	for _, score := range []float64{math.Nextafter(0.9, 1), 0.91, 1} {
		if got := new(flows).add(2, 0, 500).add(1, 0, 100_000).add(1, score, 1).last(); got <= 0.9 {
			t.Errorf("a flow of %v scores %v", score, got)
		}
	}
}

func TestOnlyRepeatedOrdinaryAlertsAreCleared(t *testing.T) {
	const threshold = 0.9
	alerts := func(quiet, loud float64, every int) (n int) {
		f := new(flows).add(1, quiet, 100)
		for range 50 {
			f.add(1, loud, 1).add(1, quiet, every-1)
		}
		return len(slices.DeleteFunc(f.pooled(new(Memory), threshold), func(s float64) bool { return s <= threshold }))
	}
	if n := alerts(0.8, 0.92, 4); n < repeatedAlerts || n > 5 {
		t.Errorf("a conversation that hovers at the threshold raises %d alerts", n)
	}
	for name, n := range map[string]int{"rare": alerts(0.8, 0.92, 40), "among harmless flows": alerts(0.01, 0.92, 2), "among doubtful flows": alerts(0.8, 0.995, 8)} {
		if n < 50 {
			t.Errorf("of 50 bad flows, %s, %d alert", name, n)
		}
	}
}

func TestNoAlertOnADistanceIsCleared(t *testing.T) {
	f := new(flows)
	for range 50 {
		f.add(1, 0.5, 3).add(1, 0.7, 1)
	}
	new(Memory).Pool(&f.rows, f.scores, Scale{Threshold: 0.6, Distances: true}, nil)
	if n := len(slices.DeleteFunc(f.scores, func(s float64) bool { return s <= 0.6 })); n != 50 {
		t.Errorf("%d of 50 flows alert", n)
	}
}

func TestScoresAtTheThresholdStayThere(t *testing.T) {
	rng := random.New(1)
	for range 200 {
		score := calibrate.Sigmoid(10 * rng.NormFloat64())
		if got := slices.Max(new(flows).add(1, score, 200).pooled(new(Memory), score)); got != score {
			t.Fatalf("repeats of %v score %v", score, got)
		}
	}
}

func TestPeaksBoundTheAlerts(t *testing.T) {
	f := randomFlows(1, 5000, 60)
	peaks := Peaks(&f.rows, f.scores)
	for _, threshold := range []float64{0, 0.1, 0.5, 0.97, 1} {
		for i, score := range f.pooled(new(Memory), threshold) {
			if score > threshold && peaks[i] <= threshold || !(score >= 0 && score <= 1) {
				t.Fatalf("at %v, flow %d of %v scores %v, and its peak is %v", threshold, i, f.scores[i], score, peaks[i])
			}
		}
	}
}

func TestSavedMemoryGoesOnAlike(t *testing.T) {
	// The second is more than a store holds.
	for _, conversations := range []uint64{50, 400_000} {
		var whole, loaded Memory
		randomFlows(1, int(conversations), conversations).pooled(&whole, 0.9)
		saved, err := whole.MarshalBinary()
		if err == nil {
			err = loaded.UnmarshalBinary(saved)
		}
		if err != nil {
			t.Fatal(err)
		}
		next := randomFlows(2, 50_000, conversations)
		if !slices.Equal(next.pooled(&whole, 0.9), next.pooled(&loaded, 0.9)) {
			t.Errorf("with %d conversations, scores differ after loading", conversations)
		}
		if loaded.UnmarshalBinary(saved[:len(saved)/2]) == nil {
			t.Error("half a saved Memory was loaded")
		}
	}
}

func TestFloodLeavesABusyConversation(t *testing.T) {
	var m Memory
	f := new(flows).add(1, 0.999, 100)
	for c := range uint64(1_000_000) {
		f.add(1000*(c+1), 0.01, 1)
	}
	scores := f.add(1, 0.3, 1).pooled(&m, 0.9)
	if got := scores[len(scores)-1]; got <= 0.9 || len(m.conversations) > maxBuckets || len(m.sources) > maxBuckets {
		t.Errorf("after the flood it scores %v, with %d and %d buckets", got, len(m.conversations), len(m.sources))
	}
}

func BenchmarkPool(b *testing.B) {
	var m Memory
	f := randomFlows(1, 1<<20, 1<<20)
	for b.Loop() {
		f.pooled(&m, 0.9)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(f.scores)), "ns/flow")
}
