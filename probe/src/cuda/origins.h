#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "code/function_table.h"
#include "events/open_events.h"
#include "settings.h"
#include "sites/site_writer.h"
#include "stream/encoder.h"

namespace gpuspan {

// The ranges under which the nodes of graphs were captured, in bounded memory.
//
// A collector works that out from `graph node` records and calls. This says it outright where the collector cannot:
// in a later segment, and once cuGraphExecUpdate has given a node another's work.
// It also keeps which function each node runs, which follows copies and updates in the same way.
class Origins {
 public:
  // Indexes the stacks of ranges that are known. 0 is unknown.
  using Origin = uint32_t;

  Origins(Encoder& encoder, const OpenEvents& open_events, const Settings& settings, sites::SiteWriter& sites)
      : encoder_(encoder), open_events_(open_events), settings_(settings), sites_(sites) {}

  // Takes a graph node's event, while the open events stand as they did then.
  void Note(const Event& event);

  // Says what a node runs from now on, or in an instantiated graph from the call with a correlation id on.
  void NoteFunction(uint64_t id, Function function, uint32_t correlation);

  // What a node ran in the launch with a correlation id.
  Function FunctionOf(uint64_t id, uint32_t correlation);

  // Call it before the record of a node's work. An id of 0 is no node.
  void Restate(uint64_t id, uint32_t correlation);

  // A node's origin with no site, which most nodes of an op share.
  Origin RangesOf(uint64_t id);

  // Returns the id of a made-up node that has the origin, and says so once in each segment. It is 0 for no ranges.
  uint64_t Name(Origin origin);

  void NewSegment() { segment_++; }
  void ForgetGraphs();

 private:
  struct Stack {
    std::vector<std::pair<const std::string*, wire::Origin>> ranges;
    sites::SiteWriter::Handle site;

    bool operator<(const Stack& other) const { return std::tie(site, ranges) < std::tie(other.site, other.ranges); }
  };

  struct Node {
    Origin origin = 0;
    uint32_t told_in = 0;  // the segment whose collector knows that origin
    Function function;
  };
  struct Update {
    uint32_t correlation;
    Origin origin;
    Function function;
  };
  struct Graph {
    std::vector<Node> nodes;
    std::vector<uint64_t> inner;  // the nodes of its child graphs, until they are numbered
    size_t named = 0;             // how many nodes it had then
    std::map<uint32_t, std::vector<Update>> updates;
    uint32_t updated_by = 0;
    uint64_t used = 0;
  };

  Origin Current(uint32_t thread, uint32_t correlation);
  Origin Intern(Stack stack);
  void Write(uint64_t id, Origin origin);
  Graph* FindGraph(uint64_t node);
  Node Find(uint64_t node);
  void Put(uint64_t id, Node node);
  void NoteCopy(uint64_t id);
  void Flatten(Graph& graph);
  void NoteUpdate(uint64_t id, Update update);
  void Append(Graph& graph, uint32_t index, Update update);
  static Update InForce(const std::vector<Update>& updates, uint32_t correlation);
  void Grow(Graph& graph, size_t nodes);
  void Evict();

  Encoder& encoder_;
  const OpenEvents& open_events_;
  const Settings& settings_;
  sites::SiteWriter& sites_;
  uint32_t segment_ = 1;
  const bool shifted_ = settings_.graphs() == Graphs::kSampled;

  std::set<std::string, std::less<>> names_;
  std::map<Stack, Origin> origins_{{Stack(), 0}};
  std::vector<const Stack*> stacks_{&origins_.begin()->first};
  size_t stack_bytes_ = 0;
  std::unordered_map<Origin, uint32_t> named_in_;  // the segment

  std::unordered_map<uint32_t, Graph> graphs_;
  std::vector<uint64_t> copies_;  // the latest nodes, as long as each was a copy
  size_t graph_bytes_ = 0;
  uint64_t uses_ = 0;
};

}  // namespace gpuspan
