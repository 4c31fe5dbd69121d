// What code generation gives: the text and weights of a model, and the facts for its report.
#ifndef AOTC_CODEGEN_GENERATED_MODEL_H_
#define AOTC_CODEGEN_GENERATED_MODEL_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/options.h"
#include "compiler/ir/annotations.h"
#include "compiler/ir/types.h"

namespace aotc {

struct Port {
  std::string name;        // In the model.
  std::string identifier;  // In the C API.
  TensorType type;
  // If its bytes hold two 4-bit values each: their type, as i8.
  std::optional<TensorType> int4 = std::nullopt;
  PortNotes notes = {};
  std::optional<int64_t> arena_offset = std::nullopt;  // If it lives there.
  int64_t rows = 0;                                    // If the caller gives it row by row.

  bool is_callers_buffer() const { return !arena_offset && rows == 0; }
};

// Where a layer's operands come from, and which of the caller's memory it writes.
struct LayerLinks {
  std::set<int64_t> reads_layers;
  std::set<int64_t> reads_inputs;
  std::set<int64_t> writes_outputs;
  std::set<std::string> reads_state;  // As the last run left it.
  std::set<std::string> writes_state;
};

struct LayerReport {
  std::string name;
  std::string op;
  std::string kernel;
  std::string result;  // The type, as text.
  int64_t macs = 0;
  int64_t weight_bytes = 0;
  std::string tuning_key = {};               // Empty if there is no choice of kernel.
  std::vector<std::string> candidates = {};  // By their estimated time.
  bool on_xnnpack = false;
  int64_t parts = 1;  // How many threads have work while it runs.
  double cycles = 0;  // An estimate.
  LayerLinks links = {};
};

struct BufferReport {
  std::string name;
  int64_t offset = 0;  // In the arena.
  int64_t bytes = 0;
  int first_layer = 0;
  int last_layer = 0;  // Inclusive.
};

// An XNNPACK file to compile, by its path in XNNPACK's tree, and the symbols used from it.
struct XnnpackSource {
  std::string path;
  std::vector<std::string> symbols;
};

// What running layers in stripes and on threads costs.
struct SplittingReport {
  int64_t chains = 0;  // Tasks with line buffers.
  int64_t kernel_calls = 0;
  int64_t moved_bytes = 0;    // By line moves.
  int64_t repeated_macs = 0;  // In rows that two threads both compute.
  // An estimate: the time over that of the quickest schedule with any amount of RAM, less one.
  double extra_work = 0;
};

struct Variant;

struct GeneratedModel {
  std::string header;   // NAME.h; includes "runtime/aotc.h".
  std::string source;   // NAME.cc; includes "NAME.h" and headers under "runtime/".
  std::string weights;  // What the C symbol NAME_weights must hold, aligned to 64 bytes.
  std::string program_text;
  std::vector<XnnpackSource> xnnpack_sources;
  std::vector<std::string> custom_functions;  // For the user to define.

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<LayerReport> layers;  // Indexed as in the profiling hooks.
  std::vector<BufferReport> buffers;
  int64_t arena_bytes = 0;
  int64_t state_bytes = 0;
  int64_t peak_live_bytes = 0;  // Of the graph's tensors, run whole and in order.
  int64_t macs = 0;
  std::optional<Streaming> streaming;
  double price = 0;        // Time and RAM as one number, by what RAM is worth here.
  double cycles = 0;       // An estimate.
  std::string bottleneck;  // If this is the smallest arena: the layers that set it.
  SplittingReport splitting;
  int64_t reordered_layers = 0;
  int64_t folded_outputs = 0;

  // In a library of several targets, these have all the kernels and weights. Fastest first.
  std::vector<Variant> variants;
};

// The code for one of those targets. It has no header, and no weights if it borrows another's.
struct Variant {
  CodegenOptions options;
  GeneratedModel model;
};

}  // namespace aotc

#endif  // AOTC_CODEGEN_GENERATED_MODEL_H_
