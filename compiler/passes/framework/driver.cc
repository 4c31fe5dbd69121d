#include "compiler/passes/framework/driver.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

// Real graphs settle in a few rounds and a few firings for each node.
constexpr int64_t kSpareRounds = 100;
constexpr int64_t kMaxFiringsPerNode = 200;

// One visit to every node and to all that the rewrites touch, and then one run of each sweep.
class Round {
 public:
  Round(const Stage& stage, Graph& graph, const PipelineOptions& options, FiredCounts& fired,
        const DeclineObserver& declined)
      : stage_(stage),
        graph_(graph),
        rewriter_(graph, options, declined),
        fired_(fired),
        budget_(kMaxFiringsPerNode * static_cast<int64_t>(graph.nodes().size())) {}

  absl::Status Run() {
    AOTC_RETURN_IF_ERROR(ApplyRules());
    for (const Pass* pass : stage_.passes) {
      if (pass->sweep == nullptr) continue;
      if (!changed_by_.empty()) graph_.SortTopologically();
      const int64_t times = pass->sweep(rewriter_);
      AOTC_RETURN_IF_ERROR(Record(*pass, times, ""));
      rewriter_.Commit();
    }
    if (changed_by_.empty()) return absl::OkStatus();
    graph_.SortTopologically();
    graph_.RemoveDeadNodes();
    const absl::Status verified = Verify(graph_);
    return verified.ok() ? verified : Blame(absl::StrCat("broke the graph: ", verified.message()));
  }

  bool changed() const { return !changed_by_.empty(); }

  absl::Status Blame(std::string_view what) const {
    return absl::InternalError(
        absl::StrCat("in stage ", stage_.name, ", ", absl::StrJoin(changed_by_, " and "), " ", what,
                     ". This is a bug in aotc; --disable-pass may avoid it"));
  }

 private:
  // The worklist is a stack with the first node on top, so producers settle before their users.
  absl::Status ApplyRules() {
    std::vector<int> worklist;
    std::vector<bool> waiting(graph_.id_limit(), true);
    for (auto node = graph_.nodes().rbegin(); node != graph_.nodes().rend(); ++node) {
      worklist.push_back(node->id());
    }
    while (!worklist.empty()) {
      const int id = worklist.back();
      worklist.pop_back();
      waiting[id] = false;
      if (rewriter_.Find(id) == nullptr) continue;
      AOTC_RETURN_IF_ERROR(Visit(rewriter_.Find(id)));

      const std::vector<int> affected = rewriter_.Commit();
      waiting.resize(graph_.id_limit());
      for (auto other = affected.rbegin(); other != affected.rend(); ++other) {
        if (!waiting[*other]) worklist.push_back(*other);
        waiting[*other] = true;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Visit(Node* node) {
    for (const Pass* pass : stage_.passes) {
      rewriter_.At(node);
      if (pass->rule == nullptr || pass->rule(node, rewriter_) != Outcome::kFired) continue;
      // Forget the passes that fired early on, so that only the endless ones take the blame.
      if (--budget_ == kMaxFiringsPerNode) changed_by_.clear();
      AOTC_RETURN_IF_ERROR(Record(*pass, 1, node->name()));
      return budget_ > 0 ? absl::OkStatus() : Blame("did not settle");
    }
    return absl::OkStatus();
  }

  absl::Status Record(const Pass& pass, int64_t times, std::string_view node_name) {
    if (const absl::Status& status = rewriter_.status(); !status.ok()) {
      const std::string where = node_name.empty() ? "" : absl::StrCat(" at ", Quoted(node_name));
      return {status.code(),
              absl::StrCat("pass ", pass.name, " failed", where, ": ", status.message())};
    }
    if (times > 0) {
      fired_[std::string(pass.name)] += times;
      changed_by_.insert(pass.name);
    }
    return absl::OkStatus();
  }

  const Stage& stage_;
  Graph& graph_;
  Rewriter rewriter_;
  FiredCounts& fired_;
  int64_t budget_;
  std::set<std::string_view> changed_by_;
};

}  // namespace

absl::Status RunStage(const Stage& stage, Graph& graph, const PipelineOptions& options,
                      FiredCounts& fired, const DeclineObserver& declined) {
  graph.RemoveDeadNodes();
  // The worklist only follows direct users. A further round finds matches that lie deeper.
  const int64_t max_rounds = kSpareRounds + std::ssize(graph.nodes());
  for (int64_t count = 1;; ++count) {
    Round round(stage, graph, options, fired, declined);
    AOTC_RETURN_IF_ERROR(round.Run());
    if (!round.changed() || stage.repeat == Stage::kOnce) return absl::OkStatus();
    if (count == max_rounds) return round.Blame("did not settle");
  }
}

}  // namespace aotc
