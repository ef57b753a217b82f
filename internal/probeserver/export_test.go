package probeserver

import "time"

// StartSmall starts a server whose limits a test can reach: 2 connections and 3 processes for a user, 2 processes
// and 8 small frames for a connection, 20 connections in a row, and one capture.
func StartSmall(path string, handler Handler, greeting time.Duration) (*Server, error) {
	const never = 1e-6
	return start(path, DefaultSettings(), handler, limits{
		connections: 3, userConnections: 2, processes: 2, userProcesses: 3, userCaptures: 1,
		userConnects: rate{never, 20}, bytes: rate{never, 8 << 10}, greeting: greeting,
	})
}
