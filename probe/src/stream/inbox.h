#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gpuspan {

// How many of a connection's records the collector has passed on, and the sequence below which it has read all frames.
struct Receipt {
  uint64_t records = 0, frames = 0;
};

// Reads what the collector says on one connection, in bounded memory. After damage it ignores the rest.
class Inbox {
 public:
  void Add(std::string_view bytes);

  // Whether the greeting has come, or never will.
  bool Greeted() const { return offer_.has_value() || damaged_; }

  // The payload of the greeting.
  std::string offer() const { return offer_.value_or(""); }

  Receipt receipt() const { return receipt_; }

  // Why the collector ends the connection, if it has said.
  const std::string& refusal() const { return refusal_; }

  // The duration of the latest trace record, once.
  std::optional<uint64_t> TakeTraceRequest() { return std::exchange(trace_request_, std::nullopt); }

 private:
  bool TakeFrame(std::string_view& in);
  void ReadRecords(std::string_view payload);

  std::string unread_, refusal_;
  bool opened_ = false, damaged_ = false;
  std::optional<std::string> offer_;
  Receipt receipt_;
  std::optional<uint64_t> trace_request_;
};

}  // namespace gpuspan
