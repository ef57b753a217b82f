#pragma once

#include <sys/types.h>

#include <atomic>

namespace gpuspan {

// A descriptor of a Unix stream socket, in a table that belongs to the application. That may close every
// descriptor and open a file of its own under our number, so each use checks that the socket is still the same.
class Socket {
 public:
  // Does nothing if it is open already.
  bool Open();

  // -1 unless it is open and still ours.
  int Descriptor() const;

  // Safe in a forked child.
  void Close();

 private:
  std::atomic<int> descriptor_{-1};
  std::atomic<ino_t> inode_{0};
};

}  // namespace gpuspan
