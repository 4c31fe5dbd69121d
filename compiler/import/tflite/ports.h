// The inputs and outputs of the model, and the names by which flags choose tensors.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_PORTS_H_
#define AOTC_COMPILER_IMPORT_TFLITE_PORTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/tflite/scope.h"

namespace aotc::tflite_import {

struct Port {
  int64_t tensor;
  std::string name;

  auto operator<=>(const Port&) const = default;
};

struct Ports {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// Null when the file has none.
absl::StatusOr<const tflite::SignatureDef*> ChooseSignature(Session& session);

// The subgraph's own ports under the signature's names, or those that the options ask for.
absl::StatusOr<Ports> ChoosePorts(Scope& scope, const tflite::SignatureDef* signature);

// An input that the graph cannot hold gets a stand-in, and is refused or listed as open.
absl::Status AddInputs(Scope& scope, const std::vector<Port>& ports, std::vector<OpenInput>& open);

void AddOutputs(Scope& scope, const std::vector<Port>& ports);

// Call this while the scope's values still exist.
Listing ListTensors(Scope& scope, const Ports& ports);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_PORTS_H_
