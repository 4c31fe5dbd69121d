// The values at a model's inputs or outputs over a series of runs, to and from .npy files.
#ifndef AOTC_COMPILER_DRIVER_IO_SAMPLES_H_
#define AOTC_COMPILER_DRIVER_IO_SAMPLES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/generated_model.h"
#include "codegen/package/files.h"
#include "compiler/driver/io/npy.h"
#include "compiler/eval/error_limits.h"
#include "compiler/ir/graph.h"

namespace aotc {

// Where a file counts its runs.
enum class RunAxis {
  kNone,
  kExtra,  // Ahead of the port's shape.
  kBatch,  // In place of the port's leading 1.
};

struct LoadedSamples {
  Samples samples;
  RunAxis run_axis = RunAxis::kNone;  // Of the first file.
};

// Without identifiers, which only generated code has.
std::vector<Port> InputPorts(const Graph& graph);
std::vector<Port> OutputPorts(const Graph& graph);

// Of the inputs, then the outputs.
std::vector<TensorType> PortTypes(const Graph& graph);

// One file for each port. A large file is read one run at a time.
class SampleFiles {
 public:
  // `flag` is the option that named them, for errors.
  static absl::StatusOr<SampleFiles> Open(const std::vector<std::string>& paths,
                                          const std::vector<Port>& ports, std::string_view flag);

  int64_t runs() const { return runs_; }
  RunAxis run_axis() const { return run_axis_; }
  absl::StatusOr<std::vector<Tensor>> Read(int64_t run);

  // Of floats that have been read, and were beyond the range of a quantized port.
  void WarnOfSaturation() const;

 private:
  struct File {
    std::string path;
    Port port;
    NpyArray array = {};                               // As the port takes it.
    std::optional<NpyHeader> in_parts = std::nullopt;  // If so, `array` has one run's data.
    int64_t saturated = 0;
    double lowest = 0;
    double highest = 0;

    absl::Status Open();
    absl::StatusOr<Tensor> Read(int64_t run, int64_t runs);
    absl::Status About(const absl::Status& error) const;
  };

  std::vector<File> files_;
  int64_t runs_ = 1;
  RunAxis run_axis_ = RunAxis::kNone;  // Of the first file.
};

// All runs of SampleFiles.
absl::StatusOr<LoadedSamples> LoadSamples(const std::vector<std::string>& paths,
                                          const std::vector<Port>& ports, std::string_view flag);

std::string OutputFileName(size_t port);  // output_0.npy
bool IsOutputFileName(std::string_view name);
// Makes floats of quantized outputs.
void Dequantize(Samples& outputs, std::vector<Port>& ports);
Files OutputFiles(const Samples& outputs, const std::vector<Port>& ports, RunAxis run_axis);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_SAMPLES_H_
