// The constants and primitive encodings of docs/internals/format.md.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuspan::wire {

constexpr std::string_view kPreamble{"\x89GPUSPAN\x01\0\0\0", 12};
constexpr size_t kHeaderSize = 24;
constexpr size_t kMaxText = 64 << 10;
constexpr size_t kContextSize = 25;

enum class Type : uint8_t {
  kProcess = 1,
  kProperty = 2,
  kName = 3,
  kDevice = 4,
  kThread = 5,
  kClock = 6,
  kShape = 7,
  kCode = 8,
  kOrigin = 10,
  kFrame = 11,
  kSite = 12,
  kCall = 16,
  kNestedCall = 17,
  kKernel = 18,
  kMemcpy = 19,
  kMemset = 20,
  kGraph = 21,
  kGraphNode = 22,
  kProfiledKernel = 23,
  kInterval = 24,
  kKernelCounts = 25,
  kStampedKernel = 26,
  kAllocator = 27,
  kContext = 32,
  kSpanEnd = 33,
  kPush = 34,
  kPop = 35,
  kRangeStart = 36,
  kRangeEnd = 37,
  kRegionStart = 38,
  kRegion = 39,
  kLend = 40,
  kLendEnd = 41,
  kBorrow = 42,
  kLost = 43,
  kThreadEnd = 44,
  kLink = 45,
  kCollective = 46,
  kMarker = 48,
  kCounts = 49,
  kPause = 50,
  kUnfinished = 51,
  kCaptureEnd = 53,
  kTrace = 54,
  kReceipt = 55,
  // Events that stay inside the probe.
  kLaunchFunction = 128,
  kNodeFunction = 129,
  kOwnCall = 130,
  kOwnNode = 131,
  kInputs = 140,
  kModule = 141,
  kOutOfMemory = 142,
};
constexpr size_t kTypes = 56;

// Whether the counts cover records of this type.
constexpr bool Counted(Type type) { return type >= Type::kCall && type < Type::kMarker; }

enum class Property : uint8_t { kFact, kEnvironment, kResource, kSetting };
enum class Origin : uint8_t { kNvtx, kSdk, kPyTorch, kOp };
enum class Drop : uint8_t { kQueueFull, kByCupti, kNoTimes, kTooFast, kOverLimit, kCollectorLost };
constexpr size_t kDropReasons = 6;

using Drops = std::array<uint64_t, kDropReasons>;

// The body of a counts record.
struct Counts {
  uint64_t made = 0;
  Drops dropped{};

  bool operator==(const Counts& other) const { return made == other.made && dropped == other.dropped; }
};

constexpr size_t kMaxVarint = 10;

// Returns the end of what it wrote.
inline char* PutVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

void AppendVarint(std::string& out, uint64_t value);

// Take from the front of `in`, or give nothing if it is cut off.
std::optional<uint64_t> TakeVarint(std::string_view& in);
std::optional<std::string_view> TakeBytes(std::string_view& in);

uint32_t Crc32c(std::string_view data);

}  // namespace gpuspan::wire
