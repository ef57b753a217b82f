// What a graph holds, as far as counting and twins are concerned.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sampled/kernel_table.h"
#include "sampled/launch_log.h"

namespace gpuspan::sampled {

class GraphContents {
 public:
  // Reads a graph and those inside it, with their context current. May throw.
  static GraphContents Read(void* graph, uint32_t context, KernelTable& table);

  // The kernels that one launch runs. May throw.
  const std::vector<Count>& Counts();
  const std::shared_ptr<const NodeList>& Nodes();

  // Whether a launch may run others too.
  bool partial() const { return partial_; }

  // Whether it holds only copies, memsets and kernels of its own context, and no collective.
  bool plain() const { return plain_ && !partial_; }

  size_t nodes() const { return nodes_; }

  // These follow the changes that the program makes to its executable graph.
  void SetKernel(void* node, Shape* shape);
  void SetEnabled(void* node, bool enabled);
  void Update(GraphContents updated);
  void Forget();

  bool HasDisabled() const { return disabled_ > 0 || lost_; }

 private:
  struct Kernel {
    void* node;
    Shape* shape;
    uint64_t id;
    bool enabled;
  };

  void Add(void* graph, uint32_t context, KernelTable& table, int depth);
  Kernel* Find(void* node);

  std::vector<Kernel> kernels_;  // in the order of their handles
  std::vector<Count> counts_;
  std::shared_ptr<const NodeList> enabled_;  // null after a change, until it and the counts are made anew
  size_t nodes_ = 0;
  size_t disabled_ = 0;  // nodes of any type that have ever been turned off
  bool partial_ = false, plain_ = true;
  bool renamed_ = false;  // the program's handles are not those in kernels_
  bool lost_ = false;     // it is not known which nodes are on
};

// CUPTI's function for a node's id. It is null in `mode: sampled`, and IdOfNode then gives 0.
extern uint32_t (*get_node_id)(void* node, uint64_t* id);
uint64_t IdOfNode(void* node);

// How often each shape comes. May throw.
std::vector<Count> Tally(std::vector<Shape*> shapes);

// The function and dimensions of a kernel node.
ShapeKey KeyOf(const KernelNode& node, uint32_t context);

// Returns false if the driver fails. May throw.
bool ListNodes(void* graph, std::vector<void*>& nodes);

}  // namespace gpuspan::sampled
