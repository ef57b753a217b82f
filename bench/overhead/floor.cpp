// The least that any CUPTI client costs: it asks for records, counts them, and discards them.
// FLOOR is `idle` (attached, with nothing enabled), `whole` or `nodes` (how graphs are traced), or `modules`:
// as `whole`, and CUPTI offers each module's machine code, which is not read.
// At exit it writes the kernels and whole graphs that it saw, and the records that CUPTI dropped, to floor.txt.
#include <cupti.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string_view>

namespace {

constexpr size_t kBufferSize = 1 << 20;
constexpr uint32_t kMostFunctions = 2048;

std::atomic<uint64_t> kernels{0}, graphs{0};

// A floor that traced less than it says would make every comparison wrong.
void Must(CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  std::cerr << "the floor cannot trace: CUPTI error " << result << '\n';
  std::_Exit(1);
}

void Lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferSize, 1));
  *size = kBufferSize;
  *most_records = 0;
}

void Discard(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/, size_t filled) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS;) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) kernels++;
    if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) graphs++;
  }
  std::free(buffer);
}

void EnableLaunchCalls(CUpti_CallbackDomain domain, CUptiResult (*enable)(CUpti_CallbackId, uint8_t)) {
  for (uint32_t id = 1; id < kMostFunctions; id++) {
    const char* name = nullptr;
    if (cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    for (const char* verb : {"Launch", "Memcpy", "Memset", "Synchronize", "Malloc", "Free"}) {
      if (std::string_view(name).find(verb) != std::string_view::npos) enable(id, 1);
    }
  }
}

void AskForModules() {
  CUpti_SubscriberHandle subscriber = nullptr;
  Must(cuptiSubscribe(&subscriber, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr));
  Must(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED));
}

void Report() {
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  std::ofstream("floor.txt") << kernels << ' ' << graphs << ' ' << dropped << '\n';
}

}  // namespace

extern "C" int InitializeInjection() {
  const char* setting = std::getenv("FLOOR");
  const std::string_view floor = setting == nullptr ? "whole" : setting;
  uint8_t zeroed = 1;
  size_t size = sizeof zeroed;
  Must(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed));
  Must(cuptiActivityRegisterCallbacks(Lend, Discard));
  if (floor == "idle") return 1;
  for (const auto kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET}) {
    Must(cuptiActivityEnable(kind));
  }
  if (floor == "modules") AskForModules();
  if (floor != "nodes") Must(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  EnableLaunchCalls(CUPTI_CB_DOMAIN_RUNTIME_API, cuptiActivityEnableRuntimeApi);
  EnableLaunchCalls(CUPTI_CB_DOMAIN_DRIVER_API, cuptiActivityEnableDriverApi);
  return std::atexit(Report) == 0 ? 1 : 0;
}
