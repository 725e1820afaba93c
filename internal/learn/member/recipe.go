package member

import "github.com/swapcon/swapcon/internal/learn/nn"

// An Entry is a member of the default model.
type Entry struct {
	// Name is that of the candidate in bench/recipe, and Part is the name by which a user leaves it out.
	Name, Part string
	// Near and Far are its weights where the gate scores 0 and 1.
	Near, Far float64
	Spec      Spec
}

// Recipe and RecipeGate are what bench/recipe chose on all its data sets. The slowest
// members are first, so that the cores end together.
var (
	Recipe = []Entry{
		{"boost-half", "boost", 0.63, 0.1, Boost{Trees: 100, Depth: 7, Rate: 0.2, MinChildWeight: 0.1, Features: 0.5}},
		{"views-2", "networks", 0.16, 0.16, Network{
			Binning: nn.LogBins, Bins: 64, Width: 64, Blocks: 2,
			Pretraining: 120, Temperature: 0.2, CorruptViews: 0.3, Finetuning: 60, Corrupt: 0.3,
		}},
		{"network-1", "networks", 0.16, 0.25, Network{
			Binning: nn.LogBins, Bins: 64, Width: 64, Blocks: 1,
			Pretraining: 120, Temperature: 1, Finetuning: 100, Corrupt: 0.3,
		}},
		{"balanced-extra", "forest", 0.16, 0.63, Forest{Draw: Draw{Rows: 30_000}, Trees: 24, MinLeaf: 1, Extra: true}},
		{"distance", "distance", 0.16, 0.16, Distance{Exemplars: 128}},
	}
	RecipeGate = Entry{Name: "gate-large", Spec: Gate{Exemplars: 256, Inside: 0.95}}
)
