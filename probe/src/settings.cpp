#include "settings.h"

#include <algorithm>
#include <optional>

#include "os/os.h"

namespace gpuspan {
namespace {

struct Setting {
  std::string_view key;
  const char* variable;
  std::array<std::string_view, 5> words;

  // -1 if there is no such word.
  int Find(std::string_view word) const {
    const auto* found = std::find(words.begin(), words.end(), word);
    return word.empty() || found == words.end() ? -1 : static_cast<int>(found - words.begin());
  }

  std::string Complaint(const std::string& value) const {
    std::string text = std::string(variable) + "=" + value + " is not valid; use ";
    for (const std::string_view word : words) {
      if (!word.empty()) text.append(word == words[0] ? "" : " or ").append(word);
    }
    return text;
  }
};

constexpr Setting kSettings[] = {
    {"mode", "GPUSPAN_MODE", {"continuous", "sampled", "on_demand", "light"}},
    {"api", "GPUSPAN_API", {"launches", "runtime", "driver", "actions", "all"}},
    {"graphs", "GPUSPAN_GRAPHS", {"whole", "nodes", "sampled"}},
    {"ops", "GPUSPAN_OPS", {"false", "true"}},
    {"stacks", "GPUSPAN_STACKS", {"false", "true"}},
    {"shapes", "GPUSPAN_SHAPES", {"false", "true"}},
};

constexpr std::string_view kShare = "share";
constexpr std::string_view kDefaultShare = "0.02";

// Not strtod, whose decimal point is the application's locale's.
std::optional<double> ParseShare(std::string_view text) {
  double digits = 0;
  double scale = 1;
  bool in_fraction = false;
  for (const char letter : text) {
    if (letter == '.' && !in_fraction) {
      in_fraction = true;
      continue;
    }
    if (letter < '0' || letter > '9') return std::nullopt;
    digits = 10 * digits + (letter - '0');
    if (in_fraction) scale *= 10;
  }
  const double share = digits / scale;
  return share > 0 && share <= 1 ? std::optional(share) : std::nullopt;
}

}  // namespace

std::string Settings::ReadEnvironment() {
  for (size_t key = 0; key < kKeys; key++) {
    const std::string value = Environment(kSettings[key].variable);
    choices_[key] = kSettings[key].Find(value);
    if (!value.empty() && choices_[key] == kUnset) return kSettings[key].Complaint(value);
  }
  share_ = Environment("GPUSPAN_SHARE");
  if (share_.empty() || ParseShare(share_)) return {};
  return "GPUSPAN_SHARE=" + share_ + " is not valid; use a decimal above 0 and at most 1, such as 0.02";
}

double Settings::share() const { return ParseShare(share_.empty() ? kDefaultShare : share_).value_or(1); }

bool Settings::Complete() const {
  return std::count(choices_.begin(), choices_.end(), kUnset) == 0 && (mode() != Mode::kSampled || !share_.empty());
}

void Settings::Accept(std::string_view offer) {
  while (const auto type = wire::TakeVarint(offer)) {
    auto body = wire::TakeBytes(offer);
    if (!body) return;
    if (*type != static_cast<uint64_t>(wire::Type::kProperty)) continue;
    if (wire::TakeVarint(*body) != static_cast<uint64_t>(wire::Property::kSetting)) continue;
    const auto name = wire::TakeBytes(*body);
    const std::string_view value = wire::TakeBytes(*body).value_or("");
    if (name == kShare && share_.empty() && ParseShare(value)) share_ = value;
    for (size_t key = 0; key < kKeys; key++) {
      if (name == kSettings[key].key && choices_[key] == kUnset) choices_[key] = kSettings[key].Find(value);
    }
  }
}

void Settings::Write(Encoder& encoder) const {
  for (size_t key = 0; key < kKeys; key++) {
    const bool is_off = (key == kOps && !ops()) || (key == kStacks && !stacks()) || (key == kShapes && !shapes());
    const size_t choice = is_off ? 0 : Choice(key);
    encoder.Property(wire::Property::kSetting, kSettings[key].key, kSettings[key].words[choice]);
  }
  if (mode() == Mode::kSampled) {
    encoder.Property(wire::Property::kSetting, kShare, share_.empty() ? kDefaultShare : share_);
    encoder.Property(wire::Property::kSetting, "timing", "stamps");
  } else if (graphs() == Graphs::kSampled) {
    encoder.Property(wire::Property::kSetting, "timing", "twins");
  }
}

}  // namespace gpuspan
