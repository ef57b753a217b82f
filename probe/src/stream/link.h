#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/socket.h"
#include "stream/inbox.h"

namespace gpuspan {

// The connection to the collector. Only ReadOffer waits.
class Link {
 public:
  // Reads GPUSPAN_ENDPOINT and GPUSPAN_TRUST_UID.
  Link();

  // Tries each endpoint once, and sends the preamble to the first trusted peer.
  bool Connect();
  bool Connected() const { return connected_.load(); }

  // Whether the collector still takes bytes. One that shuts down stops that first, and sends its last receipt later.
  bool Accepting() const { return Connected() && shut_at_ == 0; }

  // Whether the latest connection ended because the application closed our descriptor.
  bool Severed() const { return severed_; }

  // The payload of the collector's settings frame, or nothing if it has not come by the deadline.
  std::string ReadOffer(uint64_t deadline);

  // Returns how many bytes went.
  size_t Send(std::string_view bytes);

  // Moves what the collector has said into the inbox, and closes the link if it has gone.
  void Receive();

  // Of the latest connection.
  Inbox& inbox() { return inbox_; }

  // Safe in a forked child.
  void Close();

  // Why no collector was ever reached, and the fix. Empty if one was.
  std::string Complaint() const;

 private:
  bool ConnectTo(const std::string& path);
  bool Trusts(uid_t user) const;

  std::vector<std::string> endpoints_;
  std::string trusted_;
  std::string obstacle_;
  Socket socket_;
  Inbox inbox_;
  std::atomic<bool> connected_{false};
  bool reached_ = false, severed_ = false;
  uint64_t shut_at_ = 0, unwelcome_until_ = 0;
};

}  // namespace gpuspan
