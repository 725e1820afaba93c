package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast counts as live for the collector, but is never touched and so takes no memory.
var ballast []byte //nolint:unused // Holding it is its use.

// prepareHeap spares a short run a fifth of its time, unless the user has tuned the collector.
// The heap may grow by the size of the ballast more before garbage is collected, and it starts on huge pages.
func prepareHeap() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	adviseHugePages()
	ballast = make([]byte, 20<<20)
	runtime.GC()
}
