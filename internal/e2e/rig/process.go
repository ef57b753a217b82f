package rig

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// patience is far longer than anything takes, even on a busy machine.
const patience = time.Minute

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// A Server is a program that runs until it is stopped.
type Server struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error

	mu  sync.Mutex
	log bytes.Buffer
}

// Serve starts a program and waits until it listens on each TCP address.
func Serve(cmd *exec.Cmd, addresses ...string) (*Server, error) {
	s := &Server{cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = s, s
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.err = cmd.Wait()
		close(s.ended)
	}()
	for _, address := range addresses {
		if err := s.Await("tcp", address); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Await waits until the program listens on an address, and stops it if it never does.
func (s *Server) Await(network, address string) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if conn, err := net.Dial(network, address); err == nil {
			return conn.Close()
		}
		select {
		case <-s.ended:
			return fmt.Errorf("%s ended at once: %s", s.cmd.Path, s.Log())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return errors.Join(fmt.Errorf("%s does not listen on %s: %s", s.cmd.Path, address, s.Log()), s.Stop())
}

func (s *Server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

// Log is the program's output so far.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Stop ends the program in good order. It may be called again.
func (s *Server) Stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-s.ended:
	case <-time.After(patience):
		_ = s.cmd.Process.Kill()
		<-s.ended
	}
	if s.err != nil {
		return fmt.Errorf("%s: %w: %s", s.cmd.Path, s.err, s.Log())
	}
	return nil
}

// Kill ends the program as a crash would.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill()
	<-s.ended
}

// PID is the program's process id.
func (s *Server) PID() int { return s.cmd.Process.Pid }
