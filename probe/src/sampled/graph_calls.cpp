#include "sampled/graph_calls.h"

#include <utility>

#include "os/imports.h"

namespace gpuspan::sampled {

void GraphCalls::Before(const gpuspan_wrapped& wrapped, void* const* arguments) {
  if (wrapped.role == gpuspan_destroys_graph) graphs_.Destroying(arguments[0]);
}

void GraphCalls::After(const gpuspan_wrapped& wrapped, void* const* arguments) {
  void* executable = arguments[0];
  void* node = arguments[1];
  const auto set_kernel = [&](const KernelNode& kernel) {
    return [this, &kernel](GraphContents& contents, void* changed, uint32_t context) {
      contents.SetKernel(changed, table_.Add(KeyOf(kernel, context)));
    };
  };
  const auto ignore = [](GraphContents& /*contents*/, void* /*node*/, uint32_t /*context*/) {};
  const auto forget = [](GraphContents& contents, void* /*node*/, uint32_t /*context*/) { contents.Forget(); };
  switch (wrapped.role) {
    case gpuspan_instantiates_graph:
      return graphs_.Instantiated(*static_cast<void**>(arguments[0]), arguments[1]);
    case gpuspan_updates_graph:
      return graphs_.Updated(executable, arguments[1]);
    case gpuspan_sets_kernel_node:
      return graphs_.Changed(executable, node, set_kernel(*static_cast<const KernelNode*>(arguments[2])));
    case gpuspan_sets_child_graph:
      return graphs_.Changed(executable, node, forget);
    case gpuspan_sets_other_node:
      return graphs_.Changed(executable, node, ignore);
    case gpuspan_sets_any_node: {
      const auto& any = *static_cast<const AnyNode*>(arguments[2]);
      if (any.type == NodeType::kKernel) return graphs_.Changed(executable, node, set_kernel(any.kernel));
      if (any.type == NodeType::kChildGraph) return graphs_.Changed(executable, node, forget);
      return graphs_.Changed(executable, node, ignore);
    }
    case gpuspan_enables_node: {
      const bool enabled = Low(arguments[2]) != 0;
      return graphs_.Changed(executable, node, [enabled](GraphContents& contents, void* changed, uint32_t /*context*/) {
        contents.SetEnabled(changed, enabled);
      });
    }
    default:
      return;
  }
}

int GraphCalls::Unload(const gpuspan_wrapped& wrapped, void* const* arguments) {
  const std::scoped_lock making(graphs_.making());
  table_.NoteUnload();
  const int result = gpuspan_pass_on(&wrapped, arguments);
  table_.NoteUnload();
  return result;
}

bool GraphCalls::MayMissChanges() const {
  return __atomic_load_n(&wrappers_.missed_graph_change, __ATOMIC_SEQ_CST) != 0 ||
         __atomic_load_n(&wrappers_.exhausted, __ATOMIC_SEQ_CST) != 0;
}

bool GraphCalls::SeesChanges() const { return !MayMissChanges() && LoadCount() == wrapped_loads_; }

void GraphCalls::NoteWrapped(uint64_t loads, size_t graph_changers) {
  if (std::exchange(graph_changers_, graph_changers) != graph_changers) graphs_.Distrust();
  wrapped_loads_ = loads;
}

void GraphCalls::AddNotices(Notices& notices) const {
  if (graphs_.short_of_room()) {
    notices.Add("the kernels of some CUDA graphs are counted but not timed, to keep within the bound on memory");
  }
  if (MayMissChanges()) {
    notices.Add(
        "kernels inside CUDA graphs are not timed, and their counts may be out of date, since the program can "
        "change a graph by a function that gpuspan does not know; use a newer gpuspan");
  }
}

}  // namespace gpuspan::sampled
