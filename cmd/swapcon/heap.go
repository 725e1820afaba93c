package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// prepareHeap spares a short run a fifth of its time, unless the user has tuned the collector.
// The heap may reach about 30 MB before garbage is collected, where Go would collect three
// times on the way, and it starts on huge pages.
func prepareHeap() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const percent = 600 // of the 5 MB of global variables
	usual := debug.SetGCPercent(-1)
	adviseHugePages()
	runtime.GC()
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new([64]byte), func(usual int) { debug.SetGCPercent(usual) }, usual)
}
