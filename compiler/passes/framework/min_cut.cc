#include "compiler/passes/framework/min_cut.h"

#include <algorithm>
#include <cstddef>

namespace aotc {
namespace {

constexpr int64_t kUnlimited = int64_t{1} << 62;

// Dinic's maximum flow from kInside to kOutside.
class Network {
 public:
  explicit Network(size_t vertices) : edges_from_(vertices) {}

  void Connect(int from, int to, int64_t capacity) {
    edges_from_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    edges_from_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  void Saturate() {
    while (FindLevels()) FillShortestPaths();
  }

  bool Reachable(int vertex) const { return level_[vertex] >= 0; }

 private:
  struct Edge {  // The reverse of edge i is edge i ^ 1.
    int to;
    int64_t room;
  };

  bool FindLevels() {
    level_.assign(edges_from_.size(), -1);
    level_[kInside] = 0;
    std::vector<int> queue = {kInside};
    for (size_t i = 0; i < queue.size(); ++i) {
      for (const size_t index : edges_from_[queue[i]]) {
        const Edge& edge = edges_[index];
        if (edge.room == 0 || Reachable(edge.to)) continue;
        level_[edge.to] = level_[queue[i]] + 1;
        queue.push_back(edge.to);
      }
    }
    return Reachable(kOutside);
  }

  // A depth-first search without recursion: a path can be as long as the graph.
  void FillShortestPaths() {
    std::vector<size_t> tried(edges_from_.size());
    std::vector<size_t> path;
    while (true) {
      const int vertex = path.empty() ? kInside : edges_[path.back()].to;
      if (vertex == kOutside) {
        Fill(path);
        path.clear();
      } else if (tried[vertex] < edges_from_[vertex].size()) {
        const size_t index = edges_from_[vertex][tried[vertex]];
        if (edges_[index].room > 0 && level_[edges_[index].to] == level_[vertex] + 1) {
          path.push_back(index);
        } else {
          ++tried[vertex];
        }
      } else if (path.empty()) {
        return;
      } else {
        level_[vertex] = -1;  // A dead end.
        path.pop_back();
      }
    }
  }

  void Fill(const std::vector<size_t>& path) {
    int64_t flow = kUnlimited;
    for (const size_t index : path) flow = std::min(flow, edges_[index].room);
    for (const size_t index : path) {
      edges_[index].room -= flow;
      edges_[index ^ 1].room += flow;
    }
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> edges_from_;
  std::vector<int> level_;
};

}  // namespace

std::vector<bool> MinimumCut(int items, const std::vector<WeightedGroup>& groups) {
  // All flow between a group's members passes through one edge that has the group's weight.
  Network network(items + 2 * groups.size());
  int entry = items;
  for (const WeightedGroup& group : groups) {
    network.Connect(entry, entry + 1, group.weight);
    for (const int member : group.members) {
      network.Connect(member, entry, kUnlimited);
      network.Connect(entry + 1, member, kUnlimited);
    }
    entry += 2;
  }
  network.Saturate();
  std::vector<bool> inside(items);
  for (int item = 0; item < items; ++item) inside[item] = network.Reachable(item);
  return inside;
}

}  // namespace aotc
