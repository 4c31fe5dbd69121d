#include "compiler/driver/execute/timing.h"

#include "compiler/eval/varied_inputs.h"
#include "nlohmann/json.hpp"

namespace aotc {

absl::StatusOr<Harness> TimingHarness(const Graph& graph, const GeneratedModel& model,
                                      const BenchOptions& bench, bool counts) {
  Harness harness = {counts ? "count.cc" : "bench.cc",
                     VariedInputs(graph, /*runs=*/1, /*seed=*/1),
                     {absl::StrCat("AOTC_HARNESS_SECONDS=", bench.seconds)}};
  if (!bench.inputs.empty()) {
    AOTC_ASSIGN_OR_RETURN(const LoadedSamples loaded,
                          LoadSamples(bench.inputs, model.inputs, "--input"));
    harness.inputs = {loaded.samples[0]};
  }
  if (bench.profile) harness.defines.emplace_back("AOTC_PROFILE");
  return harness;
}

absl::StatusOr<Timing> ParseTiming(std::string_view printed, size_t profiled_layers) {
  using Json = nlohmann::json;
  const absl::Status missing =
      Invalid("the program printed no timing. A --runner must pass on its standard output.");
  const size_t start = printed.rfind("{\"median_us\"");
  if (start == std::string_view::npos) return missing;
  Json json = Json::parse(printed.substr(start, printed.find('\n', start) - start), nullptr,
                          /*allow_exceptions=*/false);
  if (!json.is_object() || !json["median_us"].is_number() || !json["min_us"].is_number()) {
    return missing;
  }
  Timing timing = {json["median_us"], json["min_us"], {}, std::string(printed.substr(0, start))};
  for (const Json& time : json["layer_us"]) {
    if (time.is_number()) timing.layer_us.push_back(time);
  }
  if (timing.layer_us.size() != profiled_layers) return missing;
  return timing;
}

}  // namespace aotc
