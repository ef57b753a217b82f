#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <mutex>
#include <set>

#include "play.h"
#include "standin.h"

namespace play {
namespace {

using standin::Domain;
using standin::Kind;

thread_local Domain api = Domain::kRuntime;
thread_local standin::Work settings;

void Invoke(standin::Function function) { standin::Invoke(api, function, settings); }

// A kernel that is in the program from the start. Its handle is its name's address.
standin::Work Kernel(const std::string& name) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  standin::Work work = settings;
  work.name = names.insert(name).first->c_str();
  work.function = const_cast<char*>(work.name);
  return work;
}

void Launch(const Arguments& arguments) {
  standin::Work work = Kernel(arguments.Text(0));
  work.duration = arguments.Number(2, 1) * 1000;
  for (uint64_t left = arguments.Number(1, 1); left > 0; left--) standin::Invoke(api, standin::kLaunchKernel, work);
}

void Transfer(standin::Function function, Kind kind, const Arguments& arguments) {
  standin::Work work = settings;
  work.kind = kind;
  work.bytes = arguments.Number(0, 0);
  standin::Invoke(api, function, work);
}

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// The kernels that were loaded as a JIT compiler's are, and are loaded still.
thread_local std::vector<standin::Work> compiled;

void Compile(const Arguments& arguments) {
  static char modules[16];
  static char functions[16];
  const std::string cubin = ReadFile(arguments.Text(0));
  standin::Work work = Kernel(arguments.Text(1));
  work.cubin = cubin;
  work.module = &modules[compiled.size()];
  work.function = &functions[compiled.size()];
  standin::Invoke(Domain::kDriver, standin::kModuleLoad, work);
  work.cubin = {};
  standin::Invoke(Domain::kDriver, standin::kGetFunction, work);
  compiled.push_back(work);
}

void Unload(const Arguments& /*arguments*/) {
  standin::LoadModule({});
  if (!compiled.empty()) compiled.pop_back();
}

template <class Function>
Function* Profiler(const char* name) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("profiler.so");
  return reinterpret_cast<Function*>(dlsym(dlopen(path.c_str(), RTLD_NOW), name));
}

uint32_t First(const Arguments& arguments) { return static_cast<uint32_t>(arguments.Number(0, 0)); }

}  // namespace

void AddCudaVerbs(Verbs& verbs) {
  verbs["init"] = [](auto&) { cuInit(0); };
  verbs["device"] = [](auto& a) { settings.device = First(a); };
  verbs["registers"] = [](auto& a) { settings.registers = First(a); };
  verbs["grid"] = [](auto& a) { settings.grid = First(a); };
  verbs["api"] = [](auto& a) { api = a.Text(0) == "driver" ? Domain::kDriver : Domain::kRuntime; };
  verbs["module"] = [](auto& a) { standin::LoadModule(ReadFile(a.Text(0))); };
  verbs["jit"] = Compile;
  verbs["launch-jit"] = [](auto& a) {
    standin::Invoke(Domain::kDriver, standin::kLaunchKernel, compiled.at(First(a)));
  };
  verbs["unload"] = Unload;
  verbs["launch"] = Launch;
  verbs["fault"] = [](auto& a) {
    settings.faults = true;
    Launch(a);
    settings.faults = false;
  };
  verbs["fail"] = [](auto& a) { standin::Invoke(api, standin::kLaunchKernel, Kernel("failed"), First(a)); };
  verbs["memcpy"] = [](auto& a) { Transfer(standin::kMemcpy, Kind::kMemcpy, a); };
  verbs["peer"] = [](auto& a) { Transfer(standin::kMemcpyPeer, Kind::kPeerMemcpy, a); };
  verbs["memset"] = [](auto& a) { Transfer(standin::kMemset, Kind::kMemset, a); };
  verbs["sync"] = [](auto&) { Invoke(standin::kSynchronize); };
  verbs["malloc"] = [](auto&) { Invoke(standin::kMalloc); };
  verbs["query"] = [](auto&) { Invoke(standin::kGetDevice); };
  verbs["capture"] = [](auto&) { Invoke(standin::kBeginCapture); };
  verbs["add-node"] = [](auto&) { standin::Invoke(api, standin::kGraphAddNode, Kernel("added")); };
  verbs["instantiate"] = [](auto&) {
    Invoke(standin::kEndCapture);
    Invoke(standin::kInstantiate);
  };
  verbs["update"] = [](auto&) {
    Invoke(standin::kEndCapture);
    Invoke(standin::kGraphUpdate);
  };
  verbs["destroy"] = [](auto& a) { Invoke(a.Text(0) == "source" ? standin::kGraphDestroy : standin::kExecDestroy); };
  verbs["conditional"] = [](auto& a) { settings.conditional = a.Number(0, 1) != 0; };
  verbs["attached"] = [](auto&) { puts(standin::Attached() != nullptr ? "attached" : "detached"); };
  verbs["await-finalize"] = [](auto&) { standin::AwaitFinalizing(); };
  verbs["await-launch"] = [](auto&) {
    while (!standin::GraphIsLaunching()) usleep(1000);
  };
  verbs["load-profiler"] = [](auto&) { Profiler<void()>("StopProfiler"); };
  verbs["replay"] = [](auto& a) {
    for (uint64_t left = a.Number(0, 1); left > 0; left--) Invoke(standin::kGraphLaunch);
  };
  verbs["replay-blocked"] = [](auto& a) {
    standin::Work work = settings;
    work.blocks_for = a.Number(0, 0) * 1'000'000;
    standin::Invoke(api, standin::kGraphLaunch, work);
  };
  verbs["profile"] = [](auto& a) {
    if (!Profiler<bool()>("SeesOwnScope")()) puts("profiler: dlsym answers for another library");
    Profiler<void(const std::string&)>("StartProfiler")(a.Text(0));
  };
  verbs["profile-end"] = [](auto&) { Profiler<void()>("StopProfiler")(); };
}

}  // namespace play
