#include <dlfcn.h>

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

void Launch(const Arguments& arguments) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string>;
  standin::Work work = settings;
  {
    const std::scoped_lock lock(mutex);
    work.name = names.insert(arguments.Text(0)).first->c_str();
  }
  work.duration = arguments.Number(2, 1) * 1000;
  for (uint64_t left = arguments.Number(1, 1); left > 0; left--) standin::Invoke(api, standin::kLaunchKernel, work);
}

void Transfer(standin::Function function, Kind kind, const Arguments& arguments) {
  standin::Work work = settings;
  work.kind = kind;
  work.bytes = arguments.Number(0, 0);
  standin::Invoke(api, function, work);
}

void LoadModule(const Arguments& arguments) {
  std::ifstream file(arguments.Text(0), std::ios::binary);
  standin::LoadModule(std::string(std::istreambuf_iterator<char>(file), {}));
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
  verbs["module"] = LoadModule;
  verbs["unload"] = [](auto&) { standin::LoadModule({}); };
  verbs["launch"] = Launch;
  verbs["fault"] = [](auto& a) {
    settings.faults = true;
    Launch(a);
    settings.faults = false;
  };
  verbs["fail"] = [](auto& a) {
    standin::Work work = settings;
    work.name = "failed";
    standin::Invoke(api, standin::kLaunchKernel, work, First(a));
  };
  verbs["memcpy"] = [](auto& a) { Transfer(standin::kMemcpy, Kind::kMemcpy, a); };
  verbs["peer"] = [](auto& a) { Transfer(standin::kMemcpyPeer, Kind::kPeerMemcpy, a); };
  verbs["memset"] = [](auto& a) { Transfer(standin::kMemset, Kind::kMemset, a); };
  verbs["sync"] = [](auto&) { Invoke(standin::kSynchronize); };
  verbs["malloc"] = [](auto&) { Invoke(standin::kMalloc); };
  verbs["query"] = [](auto&) { Invoke(standin::kGetDevice); };
  verbs["capture"] = [](auto&) { Invoke(standin::kBeginCapture); };
  verbs["add-node"] = [](auto&) {
    standin::Work work = settings;
    work.name = "added";
    standin::Invoke(api, standin::kGraphAddNode, work);
  };
  verbs["instantiate"] = [](auto&) {
    Invoke(standin::kEndCapture);
    Invoke(standin::kInstantiate);
  };
  verbs["update"] = [](auto&) {
    Invoke(standin::kEndCapture);
    Invoke(standin::kGraphUpdate);
  };
  verbs["conditional"] = [](auto& a) { settings.conditional = a.Number(0, 1) != 0; };
  verbs["attached"] = [](auto&) { puts(standin::Attached() != nullptr ? "attached" : "detached"); };
  verbs["await-finalize"] = [](auto&) { standin::AwaitFinalizing(); };
  verbs["load-profiler"] = [](auto&) { Profiler<void()>("StopProfiler"); };
  verbs["replay"] = [](auto& a) {
    for (uint64_t left = a.Number(0, 1); left > 0; left--) Invoke(standin::kGraphLaunch);
  };
  verbs["profile"] = [](auto& a) {
    if (!Profiler<bool()>("SeesOwnScope")()) puts("profiler: dlsym answers for another library");
    Profiler<void(bool)>("StartProfiler")(a.Text(0) == "jax");
  };
  verbs["profile-end"] = [](auto&) { Profiler<void()>("StopProfiler")(); };
}

}  // namespace play
