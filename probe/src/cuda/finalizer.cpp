#include "cuda/finalizer.h"

#include "os/os.h"

namespace gpuspan {
namespace {

// cuptiFinalize waits for the GPU, and holds the program's launches back meanwhile in any case.
constexpr uint64_t kPatience = 10 * kSecond;

constexpr uint32_t kMaxOthersCallbacks = 1 << 20;

}  // namespace

void Finalizer::Reset() {
  state_ = State::kWatching;
  user_ = 0;
}

Finalizer::Users Finalizer::users() const {
  const pthread_t user = user_;
  if (user == 0) return Users::kNone;
  return user == kSeveral ? Users::kSeveral : Users::kOne;
}

void Finalizer::Arm(Users known) {
  expected_user_ = known == Users::kNone ? 0 : user_.load();
  chosen_ = known == Users::kNone ? pthread_self() : expected_user_.load();
  first_call_ = others_callbacks_ = 0;
  state_ = State::kArmed;
}

bool Finalizer::Hopeless() const {
  return user_ != expected_user_ || user_ == kSeveral || others_callbacks_ > kMaxOthersCallbacks;
}

void Finalizer::AwaitFinalizing() const {
  for (const uint64_t deadline = Now() + kPatience; state_ == State::kFinalizing && Now() < deadline;) {
    Sleep(kMillisecond / 10);
  }
}

bool Finalizer::Disarm() {
  while (!Move(State::kArmed, State::kWatching) && state_ != State::kWatching && !done()) AwaitFinalizing();
  return done();
}

void Finalizer::OnCall(const cupti::CallData& call, bool uses_graph, bool nested) {
  const pthread_t self = pthread_self();
  if (uses_graph) {
    // Either the thread that finalises sees this one, or this one sees it and waits.
    if (pthread_t user = 0; !user_.compare_exchange_strong(user, self) && user != self) user_ = kSeveral;
    if (call.site == cupti::kEnter && self != chosen_) AwaitFinalizing();
  }
  if (state_ != State::kArmed) return;
  if (self != chosen_) {
    others_callbacks_++;
    return;
  }
  // The first call that is seen may be inside one that was not.
  if (first_call_ == 0) first_call_ = call.correlation;
  if (call.site == cupti::kEnter || nested || call.correlation == first_call_) return;
  if (!Move(State::kArmed, State::kFinalizing)) return;
  if (user_ != expected_user_) {
    state_ = State::kWatching;
    return;
  }
  cupti_.ActivityFlushAll(cupti::kFlushForced);
  cupti_.SetThreadIdType(cupti::kPthreadIds);
  state_ = cupti_.Finalize() == cupti::kSuccess ? State::kDone : State::kWatching;
  pump_bell.Ring();
}

}  // namespace gpuspan
