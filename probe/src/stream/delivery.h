#pragma once

#include <cstdint>
#include <deque>

#include "stream/inbox.h"
#include "stream/wire.h"

namespace gpuspan {

// Accounts for every record that leaves the encoder. One is delivered once a collector's receipt says that it was
// passed on. A collector that crashes can report nothing, so what it had not passed on is counted here.
class Delivery {
 public:
  void Drop(wire::Drop reason, uint64_t records) { dropped_[static_cast<size_t>(reason)] += records; }

  // A whole frame has gone into the socket. `told` is what the stream has said of drops up to its end.
  void Sent(uint64_t sequence, uint64_t records, const wire::Drops& told);

  void Confirm(Receipt receipt);

  // The connection has ended: what no receipt covers is lost.
  void Settle();

  const wire::Drops& dropped() const { return dropped_; }

  // The part of the counts that ended connections have accounted for.
  wire::Counts Earlier() const;

  // How many of the records made no collector has, or knows to be dropped.
  uint64_t Unaccounted(uint64_t made) const;

 private:
  struct Told {
    uint64_t sequence;
    wire::Drops drops;
  };

  const wire::Drops& LastTold() const { return unread_.empty() ? read_ : unread_.back().drops; }

  wire::Drops dropped_{};
  uint64_t sent_ = 0, confirmed_ = 0;  // on this connection
  std::deque<Told> unread_;
  wire::Drops read_{};
  uint64_t earlier_delivered_ = 0;
  wire::Drops earlier_read_{};
};

}  // namespace gpuspan
