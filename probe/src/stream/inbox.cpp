#include "stream/inbox.h"

#include <cstring>

#include "stream/wire.h"

namespace gpuspan {
namespace {

constexpr size_t kMaxPayload = 64 << 10;

}  // namespace

void Inbox::Add(std::string_view bytes) {
  if (damaged_) return;
  std::string_view in = unread_.append(bytes);
  if (!opened_) {
    if (in.size() < wire::kPreamble.size()) return;
    opened_ = true;
    damaged_ = in.substr(0, wire::kPreamble.size()) != wire::kPreamble;
    in.remove_prefix(wire::kPreamble.size());
  }
  while (!damaged_ && TakeFrame(in)) {
  }
  unread_.erase(0, unread_.size() - in.size());
}

bool Inbox::TakeFrame(std::string_view& in) {
  if (in.size() < wire::kHeaderSize) return false;
  struct {
    uint32_t length, checksum;
  } guard{};
  memcpy(&guard, in.data(), sizeof guard);
  damaged_ = guard.length > kMaxPayload;
  if (damaged_ || in.size() < wire::kHeaderSize + guard.length) return false;
  const std::string_view frame = in.substr(0, wire::kHeaderSize + guard.length);
  damaged_ = wire::Crc32c(frame.substr(sizeof guard)) != guard.checksum;
  if (damaged_) return false;
  in.remove_prefix(frame.size());
  if (!offer_) offer_ = frame.substr(wire::kHeaderSize);
  ReadRecords(frame.substr(wire::kHeaderSize));
  return true;
}

void Inbox::ReadRecords(std::string_view payload) {
  while (const auto type = wire::TakeVarint(payload)) {
    auto body = wire::TakeBytes(payload);
    if (!body) return;
    const uint64_t first = wire::TakeVarint(*body).value_or(0);
    if (*type == static_cast<uint64_t>(wire::Type::kTrace)) trace_request_ = first;
    if (*type == static_cast<uint64_t>(wire::Type::kReceipt)) receipt_ = {first, wire::TakeVarint(*body).value_or(0)};
    if (*type == static_cast<uint64_t>(wire::Type::kProperty) && wire::TakeBytes(*body) == "refusal") {
      refusal_ = wire::TakeBytes(*body).value_or("");
    }
  }
}

}  // namespace gpuspan
