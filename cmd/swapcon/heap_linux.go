package main

import "syscall"

// adviseHugePages asks for huge pages under the start of the heap, which many kernels give
// only on request. The blocks take no memory until a collection frees them and they are reused.
// They are small, since Go clears a block that overlaps used memory.
func adviseHugePages() {
	for range 32 {
		_ = syscall.Madvise(make([]byte, 8<<20), syscall.MADV_HUGEPAGE) // only advice
	}
}
