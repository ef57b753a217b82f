// Verbs by which a program is rough with its process.
//   raise:SIGNAL    on-signal:SIGNAL:exit|_exit|say (the first two with status 9)    pthread_exit    quick_exit:STATUS
//   close:DESCRIPTOR    open:FILE (prints its number, if stdout is open)    write:DESCRIPTOR:TEXT
//   reuse-sockets:FILE (opens it under each socket's number)    write-reused (writes a dot to each)
//   limit:files|size:N (lowers that resource limit)
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "play.h"

namespace play {
namespace {

constexpr int kSignalStatus = 9;

int First(const Arguments& arguments) { return static_cast<int>(arguments.Number(0, 0)); }

int Create(const std::string& path) { return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600); }

void Write(int descriptor, const std::string& text) {
  if (write(descriptor, text.data(), text.size()) < 0) printf("write failed: %d\n", errno);
}

void OnSignal(const Arguments& arguments) {
  // NOLINTBEGIN(*-signal-handler,cert-sig30-c,cert-msc54-cpp): real programs do this
  static const std::map<std::string, void (*)(int)> handlers = {
      {"exit", [](int) { exit(kSignalStatus); }},
      {"_exit", [](int) { _exit(kSignalStatus); }},
      {"say", [](int) { puts("handled"); }},
  };
  // NOLINTEND(*-signal-handler,cert-sig30-c,cert-msc54-cpp)
  if (signal(First(arguments), handlers.at(arguments.Text(1))) == SIG_ERR) abort();
}

std::vector<int> reused;

void ReuseSockets(const Arguments& arguments) {
  const int file = Create(arguments.Text(0));
  if (file < 0) abort();
  for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++) {
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode)) reused.push_back(dup2(file, descriptor));
  }
}

void Limit(const Arguments& arguments) {
  const rlimit limit{arguments.Number(1, 0), arguments.Number(1, 0)};
  setrlimit(arguments.Text(0) == "files" ? RLIMIT_NOFILE : RLIMIT_FSIZE, &limit);
}

}  // namespace

void AddOsVerbs(Verbs& verbs) {
  verbs["raise"] = [](auto& a) { kill(getpid(), First(a)); };
  verbs["on-signal"] = OnSignal;
  verbs["pthread_exit"] = [](auto&) { pthread_exit(nullptr); };
  verbs["quick_exit"] = [](auto& a) { quick_exit(First(a)); };
  verbs["close"] = [](auto& a) { close(First(a)); };
  verbs["open"] = [](auto& a) {
    const bool audible = fcntl(STDOUT_FILENO, F_GETFD) >= 0;
    const int file = Create(a.Text(0));
    if (audible) printf("opened %d\n", file);
  };
  verbs["write"] = [](auto& a) { Write(First(a), a.Text(1)); };
  verbs["reuse-sockets"] = ReuseSockets;
  verbs["write-reused"] = [](auto&) {
    for (const int descriptor : reused) Write(descriptor, ".");
  };
  verbs["limit"] = Limit;
}

}  // namespace play
