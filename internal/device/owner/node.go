package owner

import (
	"cmp"
	"os"
)

// NodeName names the machine that the GPUs are in, or is empty. In a pod the host's name is
// the pod's, so NODE_NAME comes first.
func NodeName() string {
	host, _ := os.Hostname()
	return cmp.Or(os.Getenv("NODE_NAME"), host)
}
