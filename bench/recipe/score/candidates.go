//go:build unix

package main

import (
	"maps"

	"github.com/swapcon/swapcon/internal/learn/member"
	"github.com/swapcon/swapcon/internal/learn/nn"
)

var (
	corrupted = member.Draw{Rows: 15_000, Corrupt: 0.12}
	masked    = member.Draw{Rows: 30_000, Corrupt: 0.5, Blank: true}
)

// candidates returns the members of the default model, and their rivals. Scores are
// cached by name, so a member that changes needs a new one.
func candidates() map[string]member.Spec {
	all := maps.Clone(rivals)
	for _, e := range append([]member.Entry{member.RecipeGate}, member.Recipe...) {
		all[e.Name] = e.Spec
	}
	return all
}

var rivals = map[string]member.Spec{
	"forest":           member.Forest{Trees: 30, MinLeaf: 1},
	"corrupted-forest": member.Forest{Draw: corrupted, Trees: 24, MinLeaf: 4},
	"corrupted-extra":  member.Forest{Draw: corrupted, Trees: 24, MinLeaf: 3, Extra: true},

	"boost-mid":       member.Boost{Trees: 70, Depth: 7, Rate: 0.28, MinChildWeight: 0.1, Features: 0.6},
	"corrupted-boost": member.Boost{Draw: corrupted, Trees: 40, Depth: 6, Rate: 0.3, MinChildWeight: 1, Features: 0.5},
	"masked-boost":    member.Boost{Draw: masked, Trees: 60, Depth: 4, Rate: 0.3, MinChildWeight: 1, Features: 0.5},

	"network-2":      member.Network{Binning: nn.LogBins, Bins: 64, Width: 64, Blocks: 2, Pretraining: 120, Temperature: 1, Finetuning: 100, Corrupt: 0.3},
	"network-tuned":  member.Network{Binning: nn.QuantileBins, Bins: 32, Width: 32, Blocks: 2, Pretraining: 30, Temperature: 1, Finetuning: 100, Corrupt: 0.15, Tuned: true},
	"views-1":        member.Network{Binning: nn.LogBins, Bins: 32, Width: 64, Blocks: 1, Pretraining: 90, Temperature: 0.5, CorruptViews: 0.3, Finetuning: 60, Corrupt: 0.3},
	"views-2-coarse": member.Network{Binning: nn.LogBins, Bins: 32, Width: 64, Blocks: 2, Pretraining: 120, Temperature: 0.2, CorruptViews: 0.3, Finetuning: 60, Corrupt: 0.3},

	"gate-95": member.Gate{Exemplars: 128, Inside: 0.95},
}
