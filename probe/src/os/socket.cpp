#include "os/socket.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace gpuspan {
namespace {

// 0 unless the descriptor is an open socket.
ino_t SocketInode(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

// New descriptors take the lowest free number. Up here the application's files get the numbers that they would
// get untraced, and what it prints to a closed stdout cannot land in our stream.
int LowestNumber() {
  constexpr rlim_t kHigh = 512;
  rlimit limit{kHigh, kHigh};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::clamp<rlim_t>(limit.rlim_cur / 2, STDERR_FILENO + 1, kHigh));
}

}  // namespace

bool Socket::Open() {
  if (Descriptor() >= 0) return true;
  const int lowest = LowestNumber();
  const int first = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (first < 0) return false;
  inode_ = SocketInode(first);
  descriptor_ = first;
  const int moved = fcntl(first, F_DUPFD_CLOEXEC, lowest);
  Close();
  descriptor_ = moved;
  return Descriptor() >= 0;
}

int Socket::Descriptor() const {
  const int descriptor = descriptor_.load();
  return descriptor >= 0 && inode_ != 0 && SocketInode(descriptor) == inode_ ? descriptor : -1;
}

void Socket::Close() {
  const int ours = Descriptor();
  descriptor_ = -1;
  if (ours >= 0) close(ours);
}

}  // namespace gpuspan
