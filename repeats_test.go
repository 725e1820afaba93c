package swapcon_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/swapcon/swapcon"
	"github.com/swapcon/swapcon/source"
)

func TestRepeatedRecordIsJudgedAsIfAlone(t *testing.T) {
	d := must(swapcon.TrainFiles(t.Context(), typedFile(t, ordinary, floods, scans), swapcon.Options{}))
	type result struct {
		score float64
		kind  swapcon.TrafficKind
		name  string
	}
	judge := func(lines ...string) (results []result) {
		text := strings.NewReader("bytes,fanout,tries\n" + strings.Join(lines, "\n"))
		must(d.ScoreReader(t.Context(), text, source.Options{}, func(s swapcon.Scored) error {
			types := must(d.AlertTypes(s, 1))
			for i, score := range s.Scores {
				if results = append(results, result{score: score, name: types.At(i)}); !s.Familiar(i) {
					results[len(results)-1].kind = s.NewKinds[i]
				}
			}
			return nil
		}))
		return results
	}
	lines, alone := []string{"500,1,1", "90000,1,1", "0,900,1", "90000,900,7000"}, []result{}
	for _, line := range lines {
		alone = append(alone, judge(line)...)
	}
	if alone[1].name != "flood" || alone[2].name != "scan" || alone[3].kind == 0 {
		t.Fatalf("alone, the records are %v", alone)
	}
	if together := judge(slices.Repeat(lines, 3)...); !slices.Equal(together, slices.Repeat(alone, 3)) {
		t.Errorf("repeated, they are %v, and alone %v", together, alone)
	}
}
