#include "cuda/cupti_search.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "os/os.h"

namespace gpuspan {
namespace {

using Paths = std::vector<std::string>;

Paths LoadedLibraries() {
  Paths paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        try {
          static_cast<Paths*>(found)->emplace_back(library->dlpi_name);
          return 0;
        } catch (const std::bad_alloc&) {
          return 1;
        }
      },
      &paths);
  return paths;
}

std::string Parent(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

bool IsNamed(const std::string& path, std::string_view prefix) {
  return path.compare(path.rfind('/') + 1, prefix.size(), prefix) == 0;
}

void AddPipFolders(Paths& folders, const std::string& packages) {
  folders.push_back(packages + "/nvidia/cu13/lib");
  folders.push_back(packages + "/nvidia/cuda_cupti/lib");
}

// A virtual or conda environment.
void AddEnvironment(Paths& folders, const std::string& prefix) {
  DIR* lib = prefix.empty() ? nullptr : opendir((prefix + "/lib").c_str());
  if (lib == nullptr) return;
  while (const dirent* entry = readdir(lib)) {
    if (!IsNamed(entry->d_name, "python3")) continue;
    for (const char* packages : {"/site-packages", "/dist-packages"}) {
      AddPipFolders(folders, prefix + "/lib/" + entry->d_name + packages);
    }
  }
  closedir(lib);
}

Paths Folders(const Paths& loaded) {
  Paths folders;
  std::string previous;
  for (const std::string& library : loaded) {
    if (IsNamed(library, "libcudart.so")) folders.push_back(Parent(library));
    constexpr std::string_view kPackages = "-packages";
    const size_t at = library.find(kPackages);
    if (at == std::string::npos) continue;
    const std::string packages = library.substr(0, at + kPackages.size());
    if (packages != previous) AddPipFolders(folders, packages);
    previous = packages;
  }
  // As it was started: /proc/self/exe would follow a virtual environment's link out of it.
  if (const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    AddEnvironment(folders, Parent(program) + "/..");
  }
  AddEnvironment(folders, Environment("VIRTUAL_ENV"));
  AddEnvironment(folders, Environment("CONDA_PREFIX"));
  for (const std::string& toolkit : {Environment("CUDA_HOME"), Environment("CUDA_PATH"), Environment("CONDA_PREFIX"),
                                     std::string("/usr/local/cuda")}) {
    if (toolkit.empty()) continue;
    for (const char* lib : {"/extras/CUPTI/lib64", "/lib64", "/lib"}) folders.push_back(toolkit + lib);
  }
  return folders;
}

std::string FindIn(const std::string& folder, const Paths& names) {
  for (const std::string& name : names) {
    std::string path = folder;
    path.append("/").append(name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

std::string Search(const Paths& folders, const Paths& names) {
  for (const std::string& folder : folders) {
    if (std::string path = FindIn(folder, names); !path.empty()) return path;
  }
  for (const std::string& name : names) {
    if (dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) return name;
  }
  return {};
}

}  // namespace

std::string FindCupti(int driver_major) {
  const Paths loaded = LoadedLibraries();
  // An older CUPTI does not know a newer runtime's calls, and a newer one is not what the program's profiler loads.
  Paths names;
  bool knows_runtime = false;
  for (int major = driver_major; major >= 12; major--) {
    const std::string suffix = ".so." + std::to_string(major);
    const auto is_runtime = [&](const std::string& library) { return IsNamed(library, "libcudart" + suffix); };
    const bool leads = !knows_runtime && std::any_of(loaded.begin(), loaded.end(), is_runtime);
    names.insert(leads ? names.begin() : names.end(), "libcupti" + suffix);
    knows_runtime = knows_runtime || leads;
  }

  for (const std::string& name : {names.front(), std::string("libcupti.")}) {
    for (const std::string& library : loaded) {
      if (IsNamed(library, name)) return library;
    }
  }
  if (const std::string given = Environment("GPUSPAN_CUPTI"); !given.empty()) {
    const std::string inside = FindIn(given, names);
    return inside.empty() ? given : inside;
  }
  const Paths folders = Folders(loaded);
  const std::string fitting = knows_runtime ? Search(folders, {names.front()}) : "";
  return fitting.empty() ? Search(folders, names) : fitting;
}

}  // namespace gpuspan
