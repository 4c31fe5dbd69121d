#include "compiler/driver/io/samples.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/options.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/elementwise.h"

namespace aotc {
namespace {

constexpr int64_t kMaxRuns = 1 << 20;

bool HasBatchOfOne(const Shape& shape) { return !shape.empty() && shape[0] == 1; }

absl::StatusOr<RunAxis> FindRunAxis(const Shape& found, const Shape& expected) {
  const auto tail = [](const Shape& shape) { return Shape(shape.begin() + 1, shape.end()); };
  const Shape sample = HasBatchOfOne(expected) ? tail(expected) : expected;
  if (found == expected || found == sample) return RunAxis::kNone;
  if (found.empty() || (tail(found) != expected && tail(found) != sample)) {
    return Invalid("expected shape ", ToString(expected), " (or [N", sample.empty() ? "" : ",",
                   absl::StrJoin(sample, ","), "] for N runs), found ", ToString(found));
  }
  if (found[0] < 1 || found[0] > kMaxRuns) {
    return Invalid("expected from 1 to ", kMaxRuns, " runs, found ", found[0]);
  }
  return tail(found) == expected ? RunAxis::kExtra : RunAxis::kBatch;
}

absl::StatusOr<Tensor> Quantize(const Tensor& real, const TensorType& type) {
  for (const float value : real.data<float>()) {
    if (type.quantized() && std::isnan(value))
      return Invalid("expected numbers to quantize, found NaN");
  }
  Tensor quantized(type);
  Convert{type.element}.Evaluate({real}, quantized);
  return quantized;
}

// The part of the array for one run.
absl::StatusOr<Tensor> ToTensor(const NpyArray& array, int64_t run, const Port& port) {
  const TensorType& type = port.type;
  NpyType wanted = ToNpyType(type.dtype());
  if (port.notes.is_unsigned) wanted.kind = 'u';
  if (array.type == wanted) {
    return Tensor(type, std::string_view(array.data).substr(run * type.bytes(), type.bytes()));
  }

  const char kind = array.type.kind;
  if (kind == wanted.kind ? kind == 'f' || kind == 'c' : kind == 'f' && type.quantized()) {
    const bool narrows = type.quantized() || type.dtype() == DType::kF16;
    Tensor floats(narrows ? TensorType{{DType::kF32}, type.shape} : type);
    const absl::Span<float> parts = floats.mutable_data<float>();
    int64_t index = run * static_cast<int64_t>(parts.size());
    for (float& part : parts) part = static_cast<float>(array.Real(index++));
    return narrows ? Quantize(floats, type) : floats;
  }

  // Quantized integers of another type have another zero point, so only plain ones convert.
  if ((kind == 'i' || kind == 'u') && (wanted.kind == 'i' || wanted.kind == 'u') &&
      !type.quantized()) {
    constexpr double kLargestExact = 0x1p53 - 1;
    const double count = std::ldexp(1, 8 * static_cast<int>(ByteSize(type.dtype())));
    const double lowest = wanted.kind == 'u' ? 0 : -count / 2;
    const double low = std::max(lowest, -kLargestExact);
    const double high = std::min(lowest + count - 1, kLargestExact);
    Tensor tensor(type);
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const double value = array.Real(run * tensor.size() + i);
      if (value < low || value > high) {
        return Invalid("expected values that fit ", wanted.Name(), ", found ", value);
      }
      tensor.SetInteger(i, static_cast<int64_t>(value));
    }
    return tensor;
  }
  return Invalid("expected ", wanted.Name(), type.quantized() ? " (or floats to quantize)" : "",
                 ", found ", array.type.Name());
}

// A port holds an RGB565 word as two bytes.
void SplitPixels(const Port& port, NpyArray& array) {
  if (!port.notes.encoding.starts_with("RGB565") || array.type != NpyType{'u', 2}) return;
  if (!array.shape.empty() && array.shape.back() == 1 && port.type.shape.end()[-2] != 1)
    array.shape.pop_back();
  array.shape.push_back(2);
  array.type.bytes = 1;
}

}  // namespace

std::vector<Port> InputPorts(const Graph& graph) {
  std::vector<Port> ports;
  for (const Node* node : graph.inputs()) {
    ports.push_back({node->name(), "", node->type(), {}, graph.annotations().input(ports.size())});
  }
  return ports;
}

std::vector<Port> OutputPorts(const Graph& graph) {
  std::vector<Port> ports;
  for (const Node* node : graph.outputs()) {
    ports.push_back(
        {node->name(), "", node->input().type(), {}, graph.annotations().output(ports.size())});
  }
  return ports;
}

std::vector<TensorType> PortTypes(const Graph& graph) {
  std::vector<TensorType> types;
  for (const Port& port : InputPorts(graph)) types.push_back(port.type);
  for (const Port& port : OutputPorts(graph)) types.push_back(port.type);
  return types;
}

absl::Status SampleFiles::File::About(const absl::Status& error) const {
  return error.ok() ? error : Invalid(path, ", for ", Quoted(port.name), ": ", error.message());
}

absl::Status SampleFiles::File::Open() {
  constexpr int64_t kMostBytesAtOnce = 4 << 20;
  std::error_code no_size;  // A pipe has none.
  const auto bytes = static_cast<int64_t>(fs::file_size(path, no_size));
  if (!no_size && bytes > kMostBytesAtOnce) {
    AOTC_ASSIGN_OR_RETURN(const std::string start, ReadFilePart(path, 0, kMostBytesAtOnce));
    const absl::StatusOr<NpyHeader> header = ParseNpyHeader(start, bytes);
    AOTC_RETURN_IF_ERROR(About(header.status()));
    if (!header->fortran_order) in_parts = *header;
    array = {header->type, header->shape};
  }
  if (!in_parts) {
    AOTC_ASSIGN_OR_RETURN(const std::string whole, ReadFile(path));
    absl::StatusOr<NpyArray> parsed = ParseNpy(whole);
    AOTC_RETURN_IF_ERROR(About(parsed.status()));
    array = *std::move(parsed);
  }
  SplitPixels(port, array);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> SampleFiles::File::Read(int64_t run, int64_t runs) {
  if (in_parts) {
    const int64_t bytes = ElementCount(array.shape) / runs * array.type.bytes;
    AOTC_ASSIGN_OR_RETURN(std::string part,
                          ReadFilePart(path, in_parts->bytes + run * bytes, bytes));
    array.data = DecodeNpy(*in_parts, std::move(part)).data;
    run = 0;
  }
  absl::StatusOr<Tensor> tensor = ToTensor(array, run, port);
  AOTC_RETURN_IF_ERROR(About(tensor.status()));
  if (array.type.kind != 'f' || !port.type.quantized()) return tensor;
  for (int64_t i = 0, size = tensor->size(); i < size; ++i) {
    const double value = array.Real(run * size + i);
    // A port for 0 to 1 may end a step short of 1.
    saturated += std::abs(value - tensor->Real(i)) > 1.5 * port.type.element.scale() ? 1 : 0;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return tensor;
}

absl::StatusOr<SampleFiles> SampleFiles::Open(const std::vector<std::string>& paths,
                                              const std::vector<Port>& ports,
                                              std::string_view flag) {
  if (paths.size() != ports.size()) {
    std::string list;
    for (const Port& port : ports) {
      absl::StrAppend(&list, "\n  ", Quoted(port.name), " ", ToString(port.type));
    }
    return WrongCall("expected ", ports.size(), " ", flag, ", found ", paths.size(),
                     ". The model has, in order:", list);
  }
  SampleFiles all;
  for (size_t i = 0; i < ports.size(); ++i) {
    File& file = all.files_.emplace_back(File{paths[i], ports[i]});
    AOTC_RETURN_IF_ERROR(file.Open());
    const absl::StatusOr<RunAxis> axis = FindRunAxis(file.array.shape, ports[i].type.shape);
    AOTC_RETURN_IF_ERROR(file.About(axis.status()));
    const int64_t runs = *axis == RunAxis::kNone ? 1 : file.array.shape[0];
    if (i == 0) {
      all.runs_ = runs;
      all.run_axis_ = *axis;
    } else if (runs != all.runs_) {
      return file.About(Invalid(
          "expected ", all.runs_ > 1 ? absl::StrCat("an axis of ", all.runs_) : "no axis of",
          " runs like the first file, found shape ", ToString(file.array.shape)));
    }
  }
  return all;
}

absl::StatusOr<std::vector<Tensor>> SampleFiles::Read(int64_t run) {
  std::vector<Tensor> tensors;
  for (File& file : files_) {
    AOTC_ASSIGN_OR_RETURN(tensors.emplace_back(), file.Read(run, runs_));
  }
  return tensors;
}

void SampleFiles::WarnOfSaturation() const {
  for (const File& file : files_) {
    if (file.saturated == 0) continue;
    const TensorType& type = file.port.type;
    const auto real = [&](int64_t stored) {
      return static_cast<double>(stored - type.element.zero_point()) * type.element.scale();
    };
    std::cerr << absl::StrFormat(
        "%s: warning: %s of %s values saturate %s, which holds %.3g to %.3g. They reach from %.3g "
        "to "
        "%.3g. Check that they are scaled as the model wants.\n",
        Printable(file.path), WithCommas(file.saturated), WithCommas(runs_ * type.elements()),
        Quoted(file.port.name), real(LowestInteger(type.dtype())),
        real(HighestInteger(type.dtype())), file.lowest, file.highest);
  }
}

absl::StatusOr<LoadedSamples> LoadSamples(const std::vector<std::string>& paths,
                                          const std::vector<Port>& ports, std::string_view flag) {
  AOTC_ASSIGN_OR_RETURN(SampleFiles files, SampleFiles::Open(paths, ports, flag));
  LoadedSamples loaded = {Samples(files.runs()), files.run_axis()};
  for (int64_t run = 0; run < files.runs(); ++run) {
    AOTC_ASSIGN_OR_RETURN(loaded.samples[run], files.Read(run));
  }
  files.WarnOfSaturation();
  return loaded;
}

std::string OutputFileName(size_t port) { return absl::StrCat("output_", port, ".npy"); }

bool IsOutputFileName(std::string_view name) {
  return absl::ConsumePrefix(&name, "output_") && absl::ConsumeSuffix(&name, ".npy") &&
         !name.empty() && std::ranges::all_of(name, absl::ascii_isdigit);
}

void Dequantize(Samples& outputs, std::vector<Port>& ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!ports[i].type.quantized()) continue;
    ports[i].type.element = {};
    for (std::vector<Tensor>& run : outputs) {
      Tensor real(ports[i].type);
      Convert{}.Evaluate({run[i]}, real);
      run[i] = real;
    }
  }
}

Files OutputFiles(const Samples& outputs, const std::vector<Port>& ports, RunAxis run_axis) {
  Files files;
  for (size_t i = 0; i < outputs[0].size(); ++i) {
    NpyArray array = {ToNpyType(outputs[0][i].type().dtype()), outputs[0][i].shape()};
    if (ports[i].notes.is_unsigned) array.type.kind = 'u';
    if (run_axis == RunAxis::kBatch && HasBatchOfOne(array.shape)) {
      array.shape[0] = std::ssize(outputs);
    } else if (run_axis != RunAxis::kNone) {
      array.shape.insert(array.shape.begin(), std::ssize(outputs));
    }
    for (const std::vector<Tensor>& run : outputs) array.data += run[i].bytes();
    files[OutputFileName(i)] = SerializeNpy(array);
  }
  return files;
}

}  // namespace aotc
