#include "cuda/finalizer.h"

#include "cuda/launch_gate.h"
#include "os/os.h"

namespace gpuspan {
namespace {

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
  first_call_ = 0;
  others_callbacks_ = 0;
  state_ = State::kArmed;
}

bool Finalizer::Hopeless() const {
  return state_ == State::kWatching || user_ != expected_user_ || user_ == kSeveral ||
         others_callbacks_ > kMaxOthersCallbacks;
}

bool Finalizer::Disarm() {
  while (!Move(State::kArmed, State::kWatching) && state_ != State::kWatching && !done()) Sleep(kMillisecond / 4);
  return done();
}

void Finalizer::OnCall(const CallTable::Function& function, bool in_driver, bool nested, const cupti::CallData& call) {
  const pthread_t self = pthread_self();
  const bool entering = call.site == cupti::kEnter;
  const bool uses_graph = in_driver && function.uses_graph;
  if (uses_graph) {
    if (pthread_t user = 0; !user_.compare_exchange_strong(user, self) && user != self) user_ = kSeveral;
    if (entering && function.role == CallTable::Role::kGraphLaunch && !launch_gate::InUse()) user_ = kSeveral;
  }
  if (state_ != State::kArmed) return;
  if (self != chosen_) {
    others_callbacks_++;
    return;
  }
  // The first call that is seen may be inside one that was not, and the driver's launch is inside the gate.
  if (first_call_ == 0) first_call_ = call.correlation;
  if (entering || nested || uses_graph || call.correlation == first_call_) return;
  if (Move(State::kArmed, State::kFinalizing)) Finalize();
}

void Finalizer::Finalize() {
  bool finalized = false;
  if (launch_gate::Close()) {
    if (user_ == expected_user_) {
      cupti_.ActivityFlushAll(cupti::kFlushForced);
      cupti_.SetThreadIdType(cupti::kPthreadIds);
      finalized = cupti_.Finalize() == cupti::kSuccess;
    }
    launch_gate::Open();
  }
  state_ = finalized ? State::kDone : State::kWatching;
  pump_bell.Ring();
}

}  // namespace gpuspan
