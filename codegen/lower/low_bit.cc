// Ops whose weights or values stay at fewer than 8 bits: binary-coded and int4.
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/array.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/binary_coded.h"
#include "compiler/ops/int4.h"

namespace aotc::codegen {
namespace {

absl::Status CheckConstantWeights(const Node& node) {
  if (node.input(1).constant() && node.input(2).constant()) return absl::OkStatus();
  return Unsupported("its weights must be constant");
}

template <typename T>
Operand WeightsOf(const std::vector<T>& values, DType dtype, Lowering& lowering) {
  return Operand::Read(Array::Of(dtype, {std::ssize(values)}, values).InMemory(lowering));
}

// What the two dense kernels share. The node's inputs are x, two of weights, and the bias.
class NarrowDense {
 public:
  NarrowDense(const Node& node, Lowering& lowering)
      : depth(node.input().shape().back()),
        channels(node.type().shape.back()),
        node_(node),
        lowering_(lowering),
        rows_(node.type().elements() / channels) {
    const SimdShape& simd = lowering.target().isa.simd;
    const bool one_row = simd.lanes == 1 || lowering.options().goal == Goal::kRam;
    const auto even_share = [](int64_t all, int64_t most) {
      return CeilDiv(all, CeilDiv(all, most));
    };
    tile_rows = even_share(rows_, one_row ? 1 : 4);
    vectors_ = even_share(CeilDiv(channels, simd.lanes), tile_rows == 1 ? 4 : simd.registers / 8);
    width = vectors_ * simd.lanes;
  }

  // `steps` are the vector operations for one vector of results.
  void AddLayer(std::string_view function, std::string_view header, const ResultSpec& spec,
                const std::vector<Operand>& weights, int64_t scratch, int64_t steps,
                const Literal& params_type, const std::vector<Field>& more_params = {}) {
    const View input = lowering_.Read(node_.input(), {rows_, depth}, Layout::kChannels);
    const View bias = lowering_.Read(node_.input(3), Layout::kDense);
    const View output = lowering_.Write(node_.result(), {rows_, channels}, Layout::kChannels);
    std::vector<Field> params = {{"depth", depth},
                                 {"channels", channels},
                                 {"input_stride", input.strides[0]},
                                 {"output_stride", output.strides[0]},
                                 {"limits", FloatLimitsLiteral(spec)}};
    params.insert(params.end(), more_params.begin(), more_params.end());
    std::vector<Operand> operands = {Operand::Read(input, 0), Operand::Read(bias),
                                     Operand::Write(output, 0), Operand::Scratch()};
    operands.insert(operands.begin() + 1, weights.begin(), weights.end());
    Layer& layer = lowering_.AddLayer(
        absl::StrCat(node_.op().name(), "_", tile_rows, "x", width), header,
        {.function = Runtime(function, {{"rows", tile_rows}, {"vectors", vectors_}}),
         .params_type = params_type,
         .params = Fields(params),
         .operands = operands,
         .rows = rows_,
         .scratch = scratch});
    layer.grain = tile_rows;
    const int64_t cycles = rows_ * CeilDiv(channels, lowering_.target().isa.simd.lanes) * steps / 2;
    layer.cycles += static_cast<double>(cycles);
  }

  const int64_t depth;
  const int64_t channels;
  int64_t tile_rows;
  int64_t width;  // Of a panel, in channels.

 private:
  const Node& node_;
  Lowering& lowering_;
  int64_t rows_;
  int64_t vectors_;
};

// As rt::BlockwiseDense reads them.
std::vector<int8_t> BlockwisePanels(const Tensor& filter, const Tensor& scales, int64_t width,
                                    int64_t step) {
  const int64_t channels = filter.shape()[0], depth = filter.shape()[1];
  const int64_t blocks = scales.shape()[1], size = depth / blocks;
  const int64_t block_bytes = width * (size / 2 + 4),
                panel_bytes = blocks * block_bytes + width * 4;
  std::vector<int8_t> panels(CeilDiv(channels, width) * panel_bytes);
  const int8_t* weights = filter.data<int8_t>().data();
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t lane = channel % width;
    int8_t* to = &panels[channel / width * panel_bytes];
    double total = 0;
    for (const float scale : scales.data<float>().subspan(channel * blocks, blocks)) {
      int64_t sum = 0;
      for (int64_t k = 0; k < size; k += 2 * step, weights += 2 * step, to += width * step) {
        for (int64_t i = 0; i < step; ++i) {
          const int8_t low = LowInt4(weights[i]), high = LowInt4(weights[step + i]);
          to[lane * step + i] = static_cast<int8_t>(low + 8 + (high + 8) * 16);
          sum += low + high;
        }
      }
      std::memcpy(to + lane * 4, &scale, 4);
      to += width * 4;
      total += static_cast<double>(sum) * scale;
    }
    const auto rounded = static_cast<float>(total);
    std::memcpy(to + lane * 4, &rounded, 4);
  }
  return panels;
}

}  // namespace

absl::Status LowerCodedDense(const Node& node, Lowering& lowering) {
  constexpr int64_t kChunkWords = 8;
  AOTC_RETURN_IF_ERROR(CheckConstantWeights(node));
  const auto& [code, spec] = *node.As<CodedDense>();
  NarrowDense dense(node, lowering);
  const std::vector<int64_t> first = code.FirstPlanes();

  // The planes of each panel in turn, by channel. A channel that lacks one gets a scale of zero.
  std::vector<int32_t> counts;
  std::vector<int64_t> planes;
  for (int64_t start = 0; start < dense.channels; start += dense.width) {
    const auto before = std::ssize(planes);
    for (int64_t row = start; row < std::min(start + dense.width, dense.channels); ++row) {
      const int64_t own = first[row + 1] - first[row];
      planes.resize(std::max<int64_t>(std::ssize(planes), before + own * dense.width), -1);
      for (int64_t i = 0; i < own; ++i)
        planes[before + i * dense.width + row - start] = first[row] + i;
    }
    counts.push_back(static_cast<int32_t>((std::ssize(planes) - before) / dense.width));
  }
  std::vector<float> scales(planes.size());
  std::vector<int32_t> signs(planes.size() * code.words());
  const absl::Span<const int32_t> words = node.input(1).constant()->data<int32_t>();
  for (int64_t i = 0; i < std::ssize(planes); ++i) {
    if (planes[i] < 0) continue;
    scales[i] = node.input(2).constant()->data<float>()[planes[i]];
    for (int64_t word = 0; word < code.words(); ++word) {
      const int64_t chunk = word / kChunkWords * kChunkWords;
      const int64_t length = std::min(kChunkWords, code.words() - chunk);
      signs[chunk * std::ssize(planes) + (i / dense.width * length + word - chunk) * dense.width +
            i % dense.width] = words[planes[i] * code.words() + word];
    }
  }

  const int lanes = lowering.target().isa.simd.lanes;
  const int64_t groups = lanes == 4 ? 32 : lanes == 8 ? 11 : 8;  // In a word.
  const int64_t entries = lanes == 4 ? 1 : lanes == 8 ? 8 : 16;
  dense.AddLayer("CodedDense", "runtime/kernels/low_bit/binary_coded.h", spec,
                 {WeightsOf(counts, DType::kI32, lowering), WeightsOf(signs, DType::kI32, lowering),
                  WeightsOf(scales, DType::kF32, lowering)},
                 dense.tile_rows * std::min(kChunkWords, code.words()) * groups * entries * 4,
                 2 * groups * code.words() * first.back() / dense.channels,
                 Runtime("CodedDenseParams"));
  return absl::OkStatus();
}

absl::Status LowerCodedGather(const Node& node, Lowering& lowering) {
  AOTC_RETURN_IF_ERROR(CheckConstantWeights(node));
  const auto& [code, columns] = *node.As<CodedGather>();
  const int64_t slices = node.input().type().elements(), length = node.type().shape.back();
  const int64_t most = *std::max_element(code.cluster_planes.begin(), code.cluster_planes.end());
  const std::vector<int64_t> first = code.FirstPlanes();
  std::vector<Operand> operands = {
      Operand::Read(lowering.Read(node.input(), {slices}, Layout::kDense), 0)};
  if (columns) {
    const int64_t words = CeilDiv(length, 32);
    std::vector<uint32_t> signs(code.depth * most * words);
    std::vector<float> scales(most * length);
    for (int64_t row = 0; row < length; ++row) {
      for (int64_t plane = first[row], i = 0; plane < first[row + 1]; ++plane, ++i) {
        scales[i * length + row] = node.input(2).constant()->data<float>()[plane];
        for (int64_t k = 0; k < code.depth; ++k) {
          const uint32_t bit = code.IsPositive(*node.input(1).constant(), plane, k) ? 1 : 0;
          signs[(k * most + i) * words + row / 32] |= bit << (row % 32);
        }
      }
    }
    operands.insert(operands.end(), {Operand{}, WeightsOf(signs, DType::kI32, lowering),
                                     WeightsOf(scales, DType::kF32, lowering)});
  } else {
    operands.insert(operands.end(), {WeightsOf(std::vector<int32_t>(first.begin(), first.end()),
                                               DType::kI32, lowering),
                                     Operand::Read(lowering.Read(node.input(1), Layout::kDense)),
                                     Operand::Read(lowering.Read(node.input(2), Layout::kDense))});
  }
  operands.push_back(
      Operand::Write(lowering.Write(node.result(), {slices, length}, Layout::kDense), 0));
  const int64_t cycles =
      slices * (10 + CeilDiv(length, lowering.target().isa.simd.lanes) * 2 * most);
  lowering
      .AddLayer("coded_gather", "runtime/kernels/low_bit/binary_coded.h",
                {.function = Runtime("CodedGather", {{"columns", columns}}),
                 .params_type = Runtime("CodedGatherParams"),
                 .params = Fields({{"extent", columns ? code.depth : code.rows()},
                                   {"length", length},
                                   {"planes", most}}),
                 .operands = operands,
                 .rows = slices})
      .cycles = static_cast<double>(cycles);
  return absl::OkStatus();
}

absl::Status LowerBlockwiseDense(const Node& node, Lowering& lowering) {
  AOTC_RETURN_IF_ERROR(CheckConstantWeights(node));
  const SimdShape& simd = lowering.target().isa.simd;
  const int64_t blocks = node.input(2).shape()[1];
  NarrowDense dense(node, lowering);
  const std::vector<int8_t> panels = BlockwisePanels(
      *node.input(1).constant(), *node.input(2).constant(), dense.width, simd.dot_depth);
  const int64_t row_bytes =
      RoundUp(dense.depth, int64_t{4} * simd.lanes) * (simd.dot_depth == 2 ? 2 : 1) +
      4 * RoundUp(blocks, simd.lanes);
  dense.AddLayer("BlockwiseDense", "runtime/kernels/low_bit/int4.h",
                 node.As<BlockwiseDense>()->output, {WeightsOf(panels, DType::kI8, lowering)},
                 dense.tile_rows * row_bytes + dense.depth,
                 2 * dense.depth / simd.dot_depth + 3 * blocks, Runtime("BlockwiseParams"),
                 {{"block", dense.depth / blocks}});
  return absl::OkStatus();
}

absl::Status LowerInt4Packing(const Node& node, Lowering& lowering) {
  constexpr int64_t kRowBytes = 64;
  const bool packs = node.As<PackInt4>() != nullptr;
  const int64_t from = node.input().type().elements(), to = node.type().elements();
  const auto rows_of = [](bool packed) {
    return IndexMap::Blocks(packed ? kRowBytes : 2 * kRowBytes);
  };
  const View input = lowering.Read(node.input(), {from}, Layout::kDense);
  const View output = lowering.Write(node.result(), {to}, Layout::kDense);
  lowering
      .AddLayer(std::string(node.op().name()), "runtime/kernels/low_bit/int4.h",
                {.function = Runtime(packs ? "PackInt4" : "UnpackInt4"),
                 .params_type = Runtime("Int4Params"),
                 .params = Fields({{"values", packs ? from : to}, {"row_bytes", kRowBytes}}),
                 .operands = {Operand::Read(input, 0, rows_of(!packs)),
                              Operand::Write(output, 0, rows_of(packs))},
                 .rows = CeilDiv(packs ? to : from, kRowBytes)})
      .role = Role::kReformat;
  return absl::OkStatus();
}

}  // namespace aotc::codegen
