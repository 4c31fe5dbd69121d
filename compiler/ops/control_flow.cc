#include "compiler/ops/control_flow.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/graph.h"
#include "compiler/ir/names.h"
#include "compiler/ops/common/checks.h"

namespace aotc {
namespace {

absl::Status CheckCondition(InputTypes in) {
  if (!in.empty() && in[0].dtype() == DType::kBool && in[0].elements() == 1)
    return absl::OkStatus();
  return Invalid("the condition must be one bool");
}

}  // namespace

absl::StatusOr<std::vector<TensorType>> InferCall(const Graph* graph, InputTypes in) {
  if (graph == nullptr) return Invalid("a nested graph is missing");
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, graph->inputs().size()));
  for (size_t i = 0; i < in.size(); ++i) {
    if (in[i] != graph->inputs()[i]->type()) {
      return Invalid("the nested graph takes ", ToString(graph->inputs()[i]->type()), ", not ",
                     ToString(in[i]));
    }
  }
  for (const Node& node : graph->nodes()) {
    if (node.As<ReadState>() != nullptr || node.As<WriteState>() != nullptr) {
      return Invalid("a nested graph cannot hold state");
    }
  }
  if (graph->outputs().empty()) return Invalid("a nested graph must have an output");
  std::vector<TensorType> results;
  results.reserve(graph->outputs().size());
  for (const Node* output : graph->outputs()) results.push_back(output->input().type());
  return results;
}

void Loop::Fields(FieldVisitor& visit) {
  visit("trips", &trips);
  visit("body", &body);
}

absl::StatusOr<std::vector<TensorType>> Loop::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(std::vector<TensorType> results, InferCall(body.get(), in));
  if (InputTypes(results) != in.subspan(0, results.size())) {
    return Unsupported("the values that a loop carries must keep their types and shapes");
  }
  if (trips == kWhileTrue) {
    AOTC_RETURN_IF_ERROR(CheckCondition(in));
  } else if (trips < 0 || trips > std::numeric_limits<int32_t>::max()) {
    return Invalid("a loop cannot make ", trips, " trips");
  }
  return results;
}

int64_t Loop::Macs(InputTypes /*in*/, const TensorType& /*out*/) const {
  constexpr int64_t kMost = int64_t{1} << 44;  // So that the sum over a graph cannot overflow.
  const int64_t count = trips == kWhileTrue ? 1 : trips;
  return count * std::min(body->Macs(), kMost / std::max<int64_t>(count, 1));
}

void If::Fields(FieldVisitor& visit) {
  visit("then", &then_branch);
  visit("else", &else_branch);
}

absl::StatusOr<std::vector<TensorType>> If::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckCondition(in));
  AOTC_ASSIGN_OR_RETURN(std::vector<TensorType> results,
                        InferCall(then_branch.get(), in.subspan(1)));
  AOTC_ASSIGN_OR_RETURN(const auto others, InferCall(else_branch.get(), in.subspan(1)));
  if (results != others) return Unsupported("both branches must give the same types and shapes");
  return results;
}

int64_t If::Macs(InputTypes /*in*/, const TensorType& /*out*/) const {
  return std::max(then_branch->Macs(), else_branch->Macs());
}

absl::StatusOr<std::vector<TensorType>> Require::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckCondition(in));
  return std::vector<TensorType>{};
}

void ExternalCall::Fields(FieldVisitor& visit) {
  visit("function", &function);
  visit("options", &options);
  visit("results", &results);
}

absl::StatusOr<std::vector<TensorType>> ExternalCall::Infer(InputTypes /*in*/) const {
  const auto legal = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (function.empty() || absl::ascii_isdigit(function[0]) ||
      !std::all_of(function.begin(), function.end(), legal)) {
    return Invalid(Quoted(function), " is not the name of a C function");
  }
  return results;
}

}  // namespace aotc
