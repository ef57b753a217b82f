#include "facts.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <climits>

#include "os/lineage.h"
#include "os/os.h"

namespace gpuspan {
namespace {

// No other variable leaves the process: an environment holds secrets.
constexpr const char* kVariables[] = {
    "OTEL_SERVICE_NAME",
    "OTEL_RESOURCE_ATTRIBUTES",
    "TRACEPARENT",
    "CUDA_VISIBLE_DEVICES",
    "RANK",
    "LOCAL_RANK",
    "WORLD_SIZE",
    "SLURM_PROCID",
    "SLURM_NTASKS",
    "SLURM_JOB_ID",
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
};

std::string Executable() {
  char path[PATH_MAX];
  const ssize_t size = readlink("/proc/self/exe", path, sizeof path);
  const std::string_view found(path, size > 0 ? static_cast<size_t>(size) : 0);
  return std::string(found.substr(found.rfind('/') + 1));
}

std::string Host() {
  utsname system{};
  return uname(&system) == 0 ? system.nodename : "";
}

}  // namespace

void Facts::Read(const Libraries* libraries) {
  constexpr auto kFact = wire::Property::kFact;
  properties_ = {
      {kFact, "executable", Executable()},
      {kFact, "host", Host()},
      {kFact, "probe.version", GPUSPAN_VERSION},
      {kFact, "lineage", Lineage()},
  };
  if (libraries != nullptr) {
    const int driver = libraries->driver_version;
    properties_.push_back(
        {kFact, "driver.version", std::to_string(driver / 1000) + "." + std::to_string(driver % 1000 / 10)});
  }
  for (const char* variable : kVariables) {
    properties_.push_back({wire::Property::kEnvironment, variable, Environment(variable)});
  }
}

void Facts::Write(Encoder& encoder) const {
  for (const Property& property : properties_) {
    if (!property.value.empty()) encoder.Property(property.kind, property.key, property.value);
  }
}

}  // namespace gpuspan
