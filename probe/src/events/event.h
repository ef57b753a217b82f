#pragma once

#include <cstdint>
#include <string>

#include "stream/wire.h"

namespace gpuspan {

// Longer text is cut.
constexpr size_t kMaxEventText = 4096;

// What an application's thread tells the probe. Text goes with it.
//
//   type                                  id           values                    text
//   context                                                                      context, or none
//   span end                                           start, end, request       context, then name
//   link                                  region       weight, batch's size      context
//   push, pop                             depth                                  name
//   range start, range end, region        id                                     name
//   region start                          id           parent                    name
//   collective                                                                   see nccl.cpp
//   lend, lend end, borrow                loan
//   nested call                           correlation  start, function, result
//   graph node, own node                  node         correlation, original, update
//   own call                              correlation  function, launches, longest duration
//   launch function                       correlation  handle, name's hash
//   node function                         node         handle, name's hash, correlation of an update
//   frame                                 hash         caller, line, file's size file, then function
//   inputs                                hash         op's size                 op, then inputs
//   module                                address                                path, or none once it is freed
//   site                                  correlation                            a sites::Site
//   out of memory                         device       stack, forward stack      a sites::Shortage, then holders
//   thread                                thread                                 name
//   property (of the resource)            key's size                             key, then value
struct Event {
  wire::Type type = wire::Type::kLost;
  wire::Origin origin{};
  uint16_t text_size = 0;
  uint32_t thread = 0;
  uint64_t time = 0;
  uint64_t id = 0;
  uint64_t values[3] = {};
  const std::string* domain = nullptr;  // never freed; null is NVTX's default domain
};

inline Event MakeEvent(wire::Type type, uint64_t id = 0) {
  Event event;
  event.type = type;
  event.id = id;
  return event;
}

// A push or a pop.
inline Event MakeRangeEvent(wire::Type type, const std::string* domain, uint32_t depth, wire::Origin origin = {}) {
  Event event = MakeEvent(type, depth);
  event.domain = domain;
  event.origin = origin;
  return event;
}

}  // namespace gpuspan
