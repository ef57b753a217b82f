#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "stream/delivery.h"
#include "stream/link.h"
#include "stream/wire.h"

namespace gpuspan {

// Numbers frames and queues them for the collector, in bounded memory.
//
// Frames depend on the definitions before them, so once one is dropped the outbox is broken:
// it drops every frame until Mend, after which the next must open a segment.
class Outbox {
 public:
  explicit Outbox(Link& link);

  // `frame` starts with room for its header. `records` is how many counted records it holds,
  // and `counts` the latest that the stream has carried.
  void Put(std::string frame, uint64_t records, const wire::Counts& counts);

  // Connects if that is due, reads what the collector says, and sends what the socket takes.
  // Returns whether any bytes went.
  bool Send();

  // For the end of the process: one more try to connect, and no limit on the queue.
  void LastCall();

  bool Broken() const { return broken_.has_value(); }
  void Mend() { broken_.reset(); }

  // Whether a segment can open. It states what the last collector took, so it waits until that has said.
  bool HasRoom() const { return bytes_ <= limit_ / 2 && (!connected_ || link_.Accepting()); }

  // Whether a connected collector has yet to take something.
  bool Pending() const { return link_.Accepting() && !frames_.empty(); }

  bool Connected() const { return link_.Accepting(); }
  uint64_t Disconnections() const { return disconnections_; }

  // For how long the collector has asked for tracing since the last call, if it has. 0 means stop.
  std::optional<uint64_t> TakeTraceRequest() { return link_.inbox().TakeTraceRequest(); }

  uint64_t DroppedFrames() const { return dropped_frames_; }
  const Delivery& delivery() const { return delivery_; }

  // For the end of the process: the loss that no collector can report, and the fix. Empty if there is none.
  std::string Complaint() const;

 private:
  struct Frame {
    std::string bytes;
    uint64_t sequence, records, time;
    wire::Drops told;
  };

  bool SendFrames();
  void Disconnect();
  void Drop(wire::Drop reason, uint64_t records);
  void DropAll(wire::Drop reason);

  Link& link_;
  Delivery delivery_;
  const uint64_t process_;
  uint64_t sequence_ = 0;
  std::deque<Frame> frames_;
  size_t limit_ = 8 << 20;
  size_t bytes_ = 0;
  size_t sent_ = 0;                   // of the first frame
  std::optional<wire::Drop> broken_;  // and why
  bool connected_ = false;            // until Disconnect has accounted for the connection
  uint64_t next_connect_ = 0;
  uint64_t made_ = 0, dropped_frames_ = 0, disconnections_ = 0;
};

}  // namespace gpuspan
