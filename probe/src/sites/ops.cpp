#include "sites/ops.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "events/ranges.h"
#include "lifecycle.h"
#include "os/os.h"
#include "python/frames.h"
#include "python/record_function.h"
#include "sites/allocations.h"
#include "sites/capture.h"
#include "sites/inputs.h"
#include "sites/modules.h"
#include "sites/shape_windows.h"
#include "sites/slots.h"
#include "sites/torch_layout.h"

namespace gpuspan::sites {
namespace {

constexpr size_t kMaxDepth = 24;
constexpr std::string_view kAten = "aten::";
constexpr std::string_view kAroundNode = "autograd::engine::evaluate_function";

struct OpenOp {
  const void* record;
  // Only an op that is not one of ATen's is likely to call Python, and so needs its frame noted.
  bool is_aten, is_around_node;
  const void* frame;
  bool has_shapes;
  Node node;
};

struct OpShapes {
  Inputs inputs;
  LargeInputs large_inputs;
};

// Shapes are large and seldom taken, so they are kept apart from the few cache lines that every op touches.
struct Thread {
  size_t depth = 0;
  size_t too_deep = 0;  // the open ops beyond those
  std::array<OpenOp, kMaxDepth> ops;
  std::array<OpShapes, kMaxDepth> shapes;  // of each op that has them
};

thread_local Thread this_thread;

// These are set under the GIL, before the observers are added.
torch::Functions functions;
torch::Layout layout;
uint64_t trial = 0;

std::atomic<uint64_t> shapes_callback{0};
std::atomic<int (*)()> current_graph_task{nullptr};

// The stack and module of each recent forward op, by its thread and sequence number.
Slots<2, 1 << 17> forward_ops;

uint64_t KeyOfForwardOp(uint64_t thread, int64_t sequence) {
  constexpr uint64_t kThreadStride = (uint64_t{1} << 44) + 40'503;  // so that threads start at different slots
  return thread * kThreadStride + static_cast<uint64_t>(sequence);
}

// It calls nothing, where strlen and strncmp would each show in an op's cost.
bool StartsWith(const char* name, std::string_view prefix) {
  return std::mismatch(prefix.begin(), prefix.end(), name).first == prefix.end();
}

// Returns null if ops are nested too deeply.
OpenOp* Open(Thread& thread, const void* record, bool is_aten) {
  if (thread.depth == kMaxDepth) {
    thread.too_deep++;
    return nullptr;
  }
  OpenOp& op = thread.ops[thread.depth];
  op.record = record;
  op.is_aten = is_aten;
  op.frame = is_aten ? nullptr : python::InnermostFrame();
  op.is_around_node = false;
  op.node = thread.depth > 0 ? thread.ops[thread.depth - 1].node : Node{};
  op.has_shapes = false;
  thread.depth++;
  return &op;
}

// PyTorch has chosen an op's observers before it calls any, so a change holds from the next op on.
void CountForWindows() {
  const uint64_t callback = shapes_callback;
  if (callback == 0) return;
  const std::optional<bool> opens = shape_windows.CountOp();
  if (opens) (*opens ? functions.reenable_callback : functions.disable_callback)(callback);
}

torch::NoObserverContext OnOpStart(const void* record) {
  if (!ProbeIsLive()) return {};
  const char* name = layout.Name(record);
  OpenOp* op = Open(this_thread, record, StartsWith(name, kAten));
  if (op == nullptr) return {};
  op->is_around_node = !op->is_aten && StartsWith(name, kAroundNode);
  CountForWindows();
  // Several ops can show one number. The last of them is the one that makes its node.
  if (const int64_t sequence = layout.Sequence(record); sequence >= 0) {
    const Site site = OwnStack(op->node.frame);
    forward_ops.Put(KeyOfForwardOp(torch::Layout::Thread(record), sequence),
                    {site.stack, site.module != 0 ? site.module : op->node.module});
  }
  return {};
}

// Follows OnOpStart. PyTorch prepares an op's inputs and outputs only while this observer is enabled.
torch::NoObserverContext ReadShapes(const void* record) {
  Thread& thread = this_thread;
  if (thread.depth == 0 || thread.ops[thread.depth - 1].record != record) return {};
  OpShapes& shapes = thread.shapes[thread.depth - 1];
  shapes.inputs.Read(layout, layout.Name(record), record);
  shapes.large_inputs.Read(layout, record);
  thread.ops[thread.depth - 1].has_shapes = true;
  return {};
}

torch::NoObserverContext OnNodeStart(const void* record) {
  if (!ProbeIsLive()) return {};
  Thread& thread = this_thread;
  OpenOp* op = Open(thread, record, false);
  if (op == nullptr) return {};
  const int64_t sequence = layout.Sequence(record);
  const auto [stack, module] = forward_ops.Get(KeyOfForwardOp(layout.ForwardThread(record), sequence));
  op->node = {stack, module, op->frame};
  // After the node, the engine sums its results there.
  if (thread.depth > 1 && thread.ops[thread.depth - 2].is_around_node) thread.ops[thread.depth - 2].node = op->node;
  return {};
}

// After an op that Python itself called, the thread holds no lock of PyTorch's, so it is safe to take the GIL.
bool IsBackInPython(const Thread& thread) {
  if (thread.depth == 0) return true;
  const OpenOp& outer = thread.ops[thread.depth - 1];
  return !outer.is_aten && outer.frame != python::InnermostFrame();
}

// An op can end on another thread, or after one that started later.
void OnEnd(const void* record, void* /*context*/) {
  Thread& thread = this_thread;
  size_t depth = thread.depth;
  while (depth > 0 && thread.ops[depth - 1].record != record) depth--;
  if (depth == 0) {
    if (thread.too_deep > 0) thread.too_deep--;
    return;
  }
  if (thread.ops[depth - 1].has_shapes && ProbeIsLive()) {
    NoteAllocations(layout, record, thread.shapes[depth - 1].large_inputs);
  }
  thread.depth = depth - 1;
  thread.too_deep = 0;
  if (IsBackInPython(thread) && TakeUnnamedModule()) NameModules();
}

// These two give the ranges that PyTorch's NVTX profiler would, without the cost of formatting each one's name.
torch::NoObserverContext PushName(const void* record) {
  Push(nullptr, layout.Name(record), layout.Sequence(record) >= 0 ? wire::Origin::kOp : wire::Origin::kPyTorch);
  return {};
}

void PopName(const void* /*record*/, void* /*context*/) { Pop(nullptr); }

torch::NoObserverContext TryStart(const void* record) {
  layout.TryStart(record);
  return {};
}

void TryEnd(const void* record, void* /*context*/) { layout.TryEnd(record); }

}  // namespace

void BeginCapture() {
  shape_windows.BeginCapture();
  CountForWindows();
}

Node CurrentNode() {
  const Thread& thread = this_thread;
  return thread.depth > 0 ? thread.ops[thread.depth - 1].node : Node{};
}

bool InBackwardPass() {
  const auto current = current_graph_task.load();
  return current != nullptr && current() != torch::kNoGraphTask;
}

uint64_t TellInputs(ThreadLog& log) {
  const Thread& thread = this_thread;
  if (thread.depth == 0 || thread.too_deep != 0 || !thread.ops[thread.depth - 1].has_shapes) return 0;
  return thread.shapes[thread.depth - 1].inputs.Tell(log);
}

// The rest are for the Python SDK alone, in this order. The first takes the handle of torch._C.
GPUSPAN_EXPORT bool gpuspan_python_find_ops(void* library, bool new_strings) {
  if (!functions.Find(library)) return false;
  current_graph_task = functions.current_graph_task_id;
  return layout.Find(library, new_strings);
}

// The SDK then runs the ops that torch_layout.h names.
GPUSPAN_EXPORT void gpuspan_python_start_trial() {
  torch::Callback callback{TryStart, TryEnd};
  callback.needs_inputs = true;
  callback.needs_outputs = true;
  trial = functions.add_thread_local_callback(callback);
}

// Says whether this PyTorch has passed, which the functions below need.
GPUSPAN_EXPORT bool gpuspan_python_end_trial() {
  functions.remove_callback(trial);
  return layout.passed();
}

// Gives a range to each op of this thread, and of the backward passes that it runs. Returns what the next function
// takes.
GPUSPAN_EXPORT uint64_t gpuspan_python_name_ops() {
  torch::Callback callback{PushName, PopName};
  callback.backward_scope = true;
  return functions.add_thread_local_callback(callback);
}

GPUSPAN_EXPORT void gpuspan_python_stop_naming_ops(uint64_t callback) { functions.remove_callback(callback); }

GPUSPAN_EXPORT void gpuspan_python_observe_ops() {
  functions.add_global_callback({OnOpStart, OnEnd});
  torch::Callback nodes{OnNodeStart, OnEnd};
  nodes.function_scope = false;
  nodes.backward_scope = true;
  functions.add_global_callback(nodes);
  if (!TakesShapes()) return;
  torch::Callback shapes{ReadShapes};
  shapes.needs_inputs = true;
  shapes.needs_outputs = true;
  shapes_callback = functions.add_global_callback(shapes);
}

// It is false until CUDA is initialised.
GPUSPAN_EXPORT bool gpuspan_python_wants_ops() { return ProbeIsLive() && (TakesStacks() || TakesShapes()); }

}  // namespace gpuspan::sites
