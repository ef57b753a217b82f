package gpureceiver

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartupPages gives the kernel back the program's own file. Much of it is touched only as packages
// initialise, above all load_balancing's Kubernetes client, and what is needed again is read again.
// It is advice, which a kernel before 5.4, or one that does not let this user write the file, ignores.
func releaseStartupPages() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil &&
			!strings.Contains(access, "w") && strings.HasSuffix(line, " "+program+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_PAGEOUT)
		}
	}
}
