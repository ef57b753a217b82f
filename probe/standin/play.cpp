// play: a CUDA program with no GPU. Its arguments are a script, run against the stand-in libcuda beside it.
//
//   make -C probe standin
//   GPUSPAN_CUPTI=build/standin gpuspan run -- build/standin/play push:step launch:gemm:10:50 sync pop
//
// By hand, set CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH to lib/libgpuspan.so, and GPUSPAN_ENDPOINT.
// Work that has not finished at exit is dropped, as on a real GPU, so end with `sync`.
// A % in an argument becomes a number that is new each time.
//
// CUDA. The first of these initialises it; device, api, registers, grid and conditional hold for the thread.
//   init    device:N    api:runtime|driver    registers:N    grid:N    module:FILE.cubin    unload
//   launch:NAME[:COUNT[:MICROSECONDS]]    fail:ERROR    memcpy:BYTES    peer:BYTES    memset:BYTES
//   sync    malloc    query    capture    add-node    instantiate    replay[:COUNT]
//   update (in place of instantiate)    conditional[:0] (what is captured next is the body of a conditional node)
//   destroy[:source] (the instantiated graph, or the one that it was made from)
//   attached (prints whether CUPTI is)    await-finalize    load-profiler    fault:NAME (a kernel that does)
//   jit:FILE.cubin:NAME (loads it and looks the kernel up)    launch-jit:N (the Nth of those, from 0)
//   replay-blocked:MILLISECONDS (a launch that takes this long to return)    await-launch (of a graph, by any thread)
//   profile:torch|jax|v2    profile-end      the program's own profiler; prints what it saw
// Streams, events and contexts: see play_streams.cpp
// NVTX
//   push:NAME    pop    start:NAME    end    nvtx-forms (uses every form, and prints the results)
//   nccl-push:NAME[:SCHEMA:WORD...]    nccl-pop[:SCHEMA:WORD...]    a range of NCCL's, with a payload of 64-bit words
// gpuspan.h
//   context[:TRACEPARENT]    span-end:TRACEPARENT:NAME    resource:KEY:VALUE    region:NAME    region-end
//   task:NAME    task-end    lend    borrow    lend-end    flush    ops (prints 0 or 1)
//   task-end-as:NAME    nvtx-depth (prints it)    allocator:ALLOCATED:RESERVED:PEAK:RETRIES:ERRORS
//   arrive:TRACEPARENT    request-end:TRACEPARENT    link[:TRACEPARENT:WEIGHT]... (of the task)
//   time-calls (prints the nanoseconds that a call takes)
// The process
//   repeat:N [ ... ]    thread [ ... ]    join    fork [ ... ] (waits for the child)    exec (the rest, anew)
//   until:FILE [ ... ] (repeats until the file exists)
//   sleep:MILLISECONDS    say:TEXT    wait (for a line on stdin)    name:THREAD    step-clock:SECONDS
//   exit:STATUS    _exit:STATUS    inspect (prints its threads and whether CUPTI is loaded)
//   play_os.cpp lists more
#include "play.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

namespace {

std::atomic<long> wall_clock_step{0};

}  // namespace

// Steps the wall clock for this process alone.
extern "C" __attribute__((visibility("default"))) int clock_gettime(clockid_t clock_id, timespec* tp) noexcept {
  static const auto real = reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int result = real(clock_id, tp);
  if (clock_id == CLOCK_REALTIME) tp->tv_sec += wall_clock_step;
  return result;
}

namespace play {
namespace {

using Word = char**;

[[noreturn]] void Fail(const std::string& message) {
  std::cerr << "play: " << message << "\n";
  _exit(2);
}

// The verb is the first value.
Arguments Parse(const char* word) {
  static std::atomic<uint64_t> serial{0};
  Arguments arguments;
  std::istringstream parts(word);
  for (std::string part; std::getline(parts, part, ':');) {
    if (const size_t at = part.find('%'); at != std::string::npos) part.replace(at, 1, std::to_string(++serial));
    arguments.values.push_back(part);
  }
  return arguments;
}

Word ClosingBracket(Word opening, Word end) {
  int depth = 0;
  for (Word word = opening; word != end; word++) {
    if (std::string(*word) == "[") depth++;
    if (std::string(*word) == "]") depth--;
    if (depth == 0 && word != opening) return word;
    if (depth == 0) break;
  }
  Fail("repeat, until, thread and fork take a block: [ ... ]");
}

void Inspect(const Arguments& /*arguments*/) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.rfind("Name:", 0) == 0) printf("thread %s", line.substr(6).c_str());
      if (line.rfind("SigBlk:", 0) == 0) printf(" blocks %s\n", line.substr(8).c_str());
    }
  }
  printf("cupti %s\n", dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD) != nullptr ? "loaded" : "absent");
}

Verbs AllVerbs() {
  Verbs verbs;
  AddCudaVerbs(verbs);
  AddNvtxVerbs(verbs);
  AddStreamVerbs(verbs);
  AddSdkVerbs(verbs);
  AddOsVerbs(verbs);
  verbs["sleep"] = [](auto& a) { std::this_thread::sleep_for(std::chrono::milliseconds(a.Number(0, 0))); };
  verbs["say"] = [](auto& a) { puts(a.Text(0).c_str()); };
  verbs["wait"] = [](auto&) { std::cin.ignore(256, '\n'); };
  verbs["name"] = [](auto& a) { pthread_setname_np(pthread_self(), a.Text(0).c_str()); };
  verbs["step-clock"] = [](auto& a) { wall_clock_step += std::stol(a.Text(0)); };
  verbs["exit"] = [](auto& a) { exit(std::stoi(a.Text(0))); };
  verbs["_exit"] = [](auto& a) { _exit(std::stoi(a.Text(0))); };
  verbs["inspect"] = Inspect;
  return verbs;
}

void Run(Word word, Word end);

void Fork(Word word, Word end) {
  const pid_t child = fork();
  if (child == 0) {
    Run(word, end);
    exit(0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) Fail("a child failed");
}

void Exec(Word word, Word end) {
  std::string program = "play";
  std::vector<char*> arguments{program.data()};
  arguments.insert(arguments.end(), word, end);
  arguments.push_back(nullptr);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments.data());
  Fail("cannot exec");
}

void Run(Word word, Word end) {
  static const auto& verbs = *new Verbs(AllVerbs());
  std::vector<std::thread> threads;
  const auto join = [&] {
    for (std::thread& thread : threads) thread.join();
    threads.clear();
  };
  for (; word != end; word++) {
    Arguments arguments = Parse(*word);
    const std::string verb = arguments.Text(0);
    if (!verb.empty()) arguments.values.erase(arguments.values.begin());
    if (const auto found = verbs.find(verb); found != verbs.end()) {
      found->second(arguments);
    } else if (verb == "join") {
      join();
    } else if (verb == "exec") {
      Exec(word + 1, end);
    } else if (verb == "repeat" || verb == "until" || verb == "thread" || verb == "fork") {
      Word block = word + 2;
      word = ClosingBracket(word + 1, end);
      if (verb == "thread") threads.emplace_back(Run, block, word);
      if (verb == "fork") Fork(block, word);
      for (uint64_t i = 0; verb == "repeat" && i < arguments.Number(0, 1); i++) Run(block, word);
      while (verb == "until" && access(arguments.Text(0).c_str(), F_OK) != 0) Run(block, word);
    } else {
      Fail("no verb " + verb + "; probe/standin/play.cpp lists them");
    }
  }
  join();
}

}  // namespace

void* Injected(const char* variable, const char* symbol) {
  const char* path = getenv(variable);
  if (path == nullptr) return nullptr;
  void* library = dlopen(path, RTLD_NOW);
  void* found = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (found == nullptr) Fail(dlerror());
  return found;
}

}  // namespace play

int main(int count, char** words) {
  setlinebuf(stdout);
  play::Run(words + 1, words + count);
}
