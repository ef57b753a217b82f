package probeserver

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// maxEndpoint is the longest path that a Unix socket can have on Linux.
const maxEndpoint = 107

// DefaultEndpoint is where a collector of this user listens, and where probes look.
func DefaultEndpoint() string {
	switch runtime := os.Getenv("XDG_RUNTIME_DIR"); {
	case os.Geteuid() == 0:
		return "/run/gpuspan/probe.sock"
	case filepath.IsAbs(runtime):
		return filepath.Join(runtime, "gpuspan", "probe.sock")
	}
	return fmt.Sprintf("/tmp/gpuspan-%d/probe.sock", os.Geteuid())
}

// CheckEndpoint says why a path cannot be a socket's, if it cannot.
func CheckEndpoint(path string) error {
	if path == "" {
		return errors.New("is empty; give the path of a Unix socket, such as /run/gpuspan/probe.sock")
	}
	if _, port, err := net.SplitHostPort(path); err == nil && port != "" && !filepath.IsAbs(path) {
		return fmt.Errorf("%q is a network address or URL; give the path of a Unix socket, such as /run/gpuspan/probe.sock", path)
	}
	if len(path) > maxEndpoint {
		return fmt.Errorf("%q has %d bytes, and a Unix socket's path can have %d; choose a shorter one", path, len(path), maxEndpoint)
	}
	return nil
}

// A listener is a socket that removes only its own file.
type listener struct {
	*net.UnixListener
	path string
	file fs.FileInfo
}

// listen opens the socket. Anyone who can reach its folder can connect.
func listen(path string) (*listener, error) {
	if err := CheckEndpoint(path); err != nil {
		return nil, err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	defer lock(filepath.Dir(path))()
	if err := removeStale(path); err != nil {
		return nil, err
	}
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	file, err := openToAll(path)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	socket.SetUnlinkOnClose(false)
	return &listener{socket, path, file}, nil
}

// Close leaves the path alone if another collector has taken it meanwhile.
func (l *listener) Close() error {
	if now, err := os.Lstat(l.path); err == nil && os.SameFile(now, l.file) {
		_ = os.Remove(l.path) // the next start removes it otherwise
	}
	return l.UnixListener.Close()
}

// lock keeps collectors that start together from taking each other's new socket for
// a stale one. Any user can hold a folder's lock, so it does not wait for long.
func lock(folder string) (unlock func()) {
	const tries, pause = 100, 10 * time.Millisecond
	file, err := os.Open(folder)
	if err != nil {
		return func() {}
	}
	for i := 0; i < tries && errors.Is(tryLock(file), syscall.EWOULDBLOCK); i++ {
		time.Sleep(pause)
	}
	return func() { _ = file.Close() }
}

// makeFolder makes the socket's folder, open to all for root and private for
// other users, and refuses one that another user could have planted.
func makeFolder(folder string) error {
	if err := checkLinks(folder, maxLinks); err != nil {
		return err
	}
	mode := fs.FileMode(0o700)
	if os.Geteuid() == 0 {
		mode = 0o755
	}
	err := os.MkdirAll(filepath.Dir(folder), mode)
	if err == nil {
		if err = os.Mkdir(folder, mode); err == nil {
			return os.Chmod(folder, mode) // whatever the umask
		}
	}
	info, statErr := os.Stat(folder)
	if statErr != nil {
		return fmt.Errorf("%w; choose an endpoint in a folder that this user can write to", err)
	}
	if !Trusted(info) {
		return fmt.Errorf("%s belongs to user %d, who could replace the socket; choose a folder of root's or this user's", folder, ownerOf(info))
	}
	return checkLinks(folder, maxLinks) // one may have been planted since
}

// Trusted reports whether a file is root's or this user's.
func Trusted(file fs.FileInfo) bool { return ownerOf(file) == 0 || ownerOf(file) == os.Geteuid() }

// maxLinks is Linux's own limit on the links in a path.
const maxLinks = 40

// checkLinks refuses a path that leads through another user's link.
func checkLinks(path string, depth int) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil || info.Mode().Type() != fs.ModeSymlink {
			continue
		}
		if !Trusted(info) {
			return fmt.Errorf("%s is a link that user %d made; remove it or choose another endpoint", path, ownerOf(info))
		}
		if depth == 0 {
			return fmt.Errorf("%s: %w", path, syscall.ELOOP)
		}
		target, err := os.Readlink(path)
		if err == nil && !filepath.IsAbs(target) {
			var parent string
			parent, err = filepath.EvalSymlinks(filepath.Dir(path))
			target = filepath.Join(parent, target)
		}
		if err := errors.Join(err, checkLinks(target, depth-1)); err != nil {
			return err
		}
	}
	return nil
}

// removeStale removes a socket that nothing listens on, and nothing else.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists and is not a socket; remove it or choose another endpoint", path)
	}
	conn, err := net.DialTimeout("unix", path, time.Second)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s is user %d's socket, and may be in use; remove it or choose another endpoint", path, ownerOf(info))
	}
	return fmt.Errorf("another collector is listening on %s; stop it or choose another endpoint", path)
}
