package probeserver

// A Peer is who the kernel says is at the other end of a connection.
type Peer struct {
	// PID is 0 for a process in a pid namespace that this one cannot see.
	PID int
	UID int
	// Namespace is empty for this process's pid namespace. Peers whose own cannot be told share one value.
	Namespace string
	// InnerPID is the pid in a Namespace that is below this process's, else 0.
	InnerPID int
}

const unknownNamespace = "unknown"

// MayRead reports whether a peer may have another's records. Root in a container
// is not the node's root, and must not reach into the containers beside it.
func (p Peer) MayRead(other Peer) bool {
	if p.Namespace == "" {
		return p.UID == 0 || p.UID == other.UID
	}
	return p.UID == other.UID && p.Namespace == other.Namespace
}

// Calls reports whether a peer knows another by a pid. claimed is what
// the other calls itself, which counts only if the kernel does not say.
func (p Peer) Calls(other Peer, claimed, pid int) bool {
	switch {
	case p.InnerPID != 0:
		return pid == other.InnerPID
	case other.PID != 0:
		return pid == other.PID
	}
	return pid == claimed
}
