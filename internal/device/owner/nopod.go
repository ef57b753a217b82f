package owner

import "os"

// InNoPod reports whether a process is known to be in no pod, on a node that has a kubelet.
func (r *Resolver) InNoPod(p Process) bool {
	if !p.outsidePods || r.config.Endpoint == "" {
		return false
	}
	_, err := os.Stat(r.config.Endpoint)
	return err == nil
}
