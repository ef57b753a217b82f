#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cuda/activity_switch.h"
#include "cuda/notices.h"
#include "cuda/pauses.h"
#include "cuda/subscription.h"
#include "cuda/work_tail.h"

namespace gpuspan {

// Holds CUPTI: turns tracing on and off, flushes it, steps aside for the host's own profiler, and lets go of it.
// After Start it belongs to the probe's thread, which holds no lock while it calls CUPTI.
class Tracer {
 public:
  Tracer(Libraries& libraries, Settings& settings, CallTable& calls, CodeTable& code, FunctionTable& functions,
         Profiler& profiler);

  // Call it while CUDA initialises. Returns the cause and the fix, or nothing on success.
  // Only `mode: continuous` is then recording.
  std::string Start();

  // Starts to record, or will once the host's profiler has ended. Returns the cause and the fix if it cannot.
  std::string Record();
  void Rest();

  // After Rest, work may stay on for a while. Call this once the completed buffers have been read.
  void EndTailIfRead();
  const WorkTail& tail() const { return tail_; }

  // Gives the host what it claims, and takes back what it has finished with.
  // `read` must read the completed buffers, and no record from before `complete` is still to come.
  void Negotiate(const std::function<void()>& read, uint64_t complete);

  // Whether the next call of Negotiate should come at once: modules load unseen until it has shared the host's
  // callbacks.
  bool is_negotiating() const;

  // Has CUPTI complete the buffers whose records have all finished. Returns how many records it dropped.
  uint64_t Flush();

  // Also completes the rest, whose unfinished records have no times. Only for when no work is under way, and the end.
  void FlushForced();

  // Stops tracing for good, after a failure.
  void Stop();

  Notices& notices() { return notices_; }
  Pauses& pauses() { return pauses_; }
  GraphSwitch& graphs() { return graphs_; }

  // The setting that graphs have whenever the host's profiler allows.
  Graphs wanted_graphs() const { return wanted_graphs_; }

  // A capture is Attach, Record, EndCapture, and LetGo once its work has been read. tracer_captures.cpp has these.

  // Returns why there can be no capture and the fix, or nothing.
  std::string Attach();

  // Returns when it ended.
  uint64_t EndCapture();

  // After EndCapture, work may go on being recorded. The capture's has no later correlation id than this.
  std::optional<uint32_t> cut() const { return cut_; }

  // Finalises CUPTI if that is safe, perhaps only at the program's next call. Otherwise CUPTI stays, idle.
  void LetGo(bool drained);
  void StopLettingGo();
  bool detached() const { return attachment_ == Attachment::kDetached; }
  bool letting_go() const { return attachment_ == Attachment::kLettingGo; }

  // Whether CUPTI may be called, and its buffers hold anything of use.
  bool attached() const { return attachment_ == Attachment::kAttached; }

 private:
  enum class Attachment : uint8_t { kDetached, kAttached, kLettingGo };

  std::string Load();
  std::string Refusal(cupti::Result result) const;
  std::string Fail(const std::string& problem);
  cupti::Result Apply();
  void StopWork();
  void StopWorkAfterTail();
  void TakeSubscription(bool from_start = false);
  void ReleaseSubscription();
  bool SharesSubscription() const;
  void RegainCallbacks();
  void NoteHostSubscribes();
  void GiveUpWholeGraphs();
  void ReturnToWholeGraphs(const std::function<void()>& read);
  bool HostIsQuiet() const;
  void YieldActivity(const std::function<void()>& read);
  void NoteTakeover(const std::function<void()>& read, uint64_t complete);
  void Resume(const std::function<void()>& read);
  bool MayHaveGraphs();
  void WatchLettingGo();
  void Settle();
  void Stay(const std::string& cause);

  Libraries& libraries_;
  const cupti::Functions& cupti_;
  Settings& settings_;
  CallTable& calls_;
  CodeTable& code_;
  Profiler& profiler_;
  const FunctionWatch function_watch_;
  GraphSwitch graphs_{libraries_};
  Finalizer finalizer_{cupti_};
  ActivitySwitch activity_{libraries_, settings_, calls_};
  Subscription subscription_{libraries_, calls_, {function_watch_, profiler_, graphs_, finalizer_}};
  Notices notices_;
  Pauses pauses_;
  WorkTail tail_;

  Attachment attachment_ = Attachment::kDetached;
  bool preloaded_ = false;  // the shim is, so no profiler goes unseen
  bool loaded_ = false, recording_ = false;
  bool clock_is_watched_ = false;
  bool refused_subscription_ = false;
  std::string failure_;  // why tracing has stopped for good
  uint64_t host_busy_at_ = 0;

  Graphs wanted_graphs_ = Graphs::kNodes;
  // The tries to return to it, since the host last had graphs traced by node.
  struct Return {
    uint64_t first_try = 0, next_try = 0;
    uint32_t busy_tries = 0;
  };
  Return return_;

  std::optional<uint32_t> cut_;
  bool shared_ = false;  // the host has claimed CUPTI while the probe had it
  bool gated_ = false;   // launches of graphs can be held back
  bool stays_ = false;   // attached, for good
  uint32_t finalizations_ = 0, own_graphs_ = 0;
};

}  // namespace gpuspan
