#include "compiler/ops/movement.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"

namespace aotc {
namespace {

// Where the elements of a box lie in a tensor, in elements.
struct Layout {
  Shape strides;
  int64_t offset = 0;
};

Layout BoxAt(const Shape& shape, const std::vector<int64_t>& begin) {
  Shape strides = DenseStrides(shape);
  return {strides, std::inner_product(begin.begin(), begin.end(), strides.begin(), int64_t{0})};
}

void CopyBox(const Shape& box, const Tensor& source, Layout from, Tensor& target, Layout to) {
  if (ElementCount(box) == 0) return;
  const int64_t width = ByteSize(source.type().dtype());
  int rank = static_cast<int>(box.size());
  int64_t run = 1;  // Trailing axes that are dense on both sides move together.
  while (rank > 0 && from.strides[rank - 1] == run && to.strides[rank - 1] == run) {
    run *= box[--rank];
  }
  const char* read = source.bytes().data();
  char* write = target.mutable_bytes();
  Shape index(rank);
  for (int axis = 0; axis >= 0;) {
    std::memcpy(write + to.offset * width, read + from.offset * width, run * width);
    for (axis = rank - 1; axis >= 0; --axis) {
      const int64_t move = index[axis] + 1 < box[axis] ? 1 : -index[axis];
      index[axis] += move;
      from.offset += move * from.strides[axis];
      to.offset += move * to.strides[axis];
      if (move == 1) break;
    }
  }
}

void ReadStrided(const Tensor& source, Layout from, Tensor& out) {
  CopyBox(out.shape(), source, std::move(from), out, {DenseStrides(out.shape())});
}

// Gathers along `axis`. Each of `batches` equal parts of x has its own part of the indices.
void Take(const Tensor& x, int64_t axis, const std::vector<int64_t>& indices, int64_t batches,
          Tensor& out) {
  const AxisSplit split(x.shape(), axis);
  const int64_t row = split.inner * ByteSize(x.type().dtype());
  const int64_t per_batch = std::ssize(indices) / batches;
  char* write = out.mutable_bytes();
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const int64_t first = outer / (split.outer / batches) * per_batch;
    for (int64_t i = first; i < first + per_batch; ++i, write += row) {
      const int64_t index = std::clamp<int64_t>(indices[i], 0, split.extent - 1);
      std::memcpy(write, x.bytes().data() + (outer * split.extent + index) * row, row);
    }
  }
}

Tensor MirrorAxis(const Tensor& x, int axis, Padding amount, PadMode mode) {
  const int64_t extent = x.shape()[axis], repeat = mode == PadMode::kSymmetric ? 1 : 0;
  std::vector<int64_t> indices;
  for (int64_t i = -amount.before; i < extent + amount.after; ++i) {
    indices.push_back(i < 0 ? -i - repeat : i < extent ? i : 2 * (extent - 1) - i + repeat);
  }
  Shape shape = x.shape();
  shape[axis] = std::ssize(indices);
  Tensor out(x.type().WithShape(shape));
  Take(x, axis, indices, 1, out);
  return out;
}

}  // namespace

void Reshape::Fields(FieldVisitor& visit) { visit("shape", &shape); }

absl::StatusOr<TensorType> Reshape::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(Validate(in[0].WithShape(shape)));
  if (ElementCount(shape) != in[0].elements()) {
    return Invalid("cannot reshape ", ToString(in[0].shape), " to ", ToString(shape));
  }
  return in[0].WithShape(shape);
}

void Reshape::Evaluate(InputTensors in, Tensor& out) const { out = in[0].WithType(out.type()); }

void Transpose::Fields(FieldVisitor& visit) { visit("permutation", &permutation); }

absl::StatusOr<TensorType> Transpose::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, 1));
  std::vector<int64_t> axes(in[0].rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), permutation.begin(), permutation.end())) {
    return Invalid(ToString(permutation), " is not a permutation of ", in[0].rank(), " axes");
  }
  TensorType type = in[0];
  const Quantization& quantization = in[0].element.quantization;
  for (int axis = 0; axis < type.rank(); ++axis) {
    type.shape[axis] = in[0].shape[permutation[axis]];
    if (quantization.per_channel() && permutation[axis] == quantization.axis) {
      type.element.quantization.axis = axis;
    }
  }
  return type;
}

void Transpose::Evaluate(InputTensors in, Tensor& out) const {
  const Shape strides = DenseStrides(in[0].shape());
  Layout from;
  for (const int64_t axis : permutation) from.strides.push_back(strides[axis]);
  ReadStrided(in[0], from, out);
}

void Slice::Fields(FieldVisitor& visit) {
  visit("begin", &begin);
  visit("shape", &shape);
  visit("step", &step);
}

absl::StatusOr<TensorType> Slice::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckOnePerAxis("begin", begin.size(), in[0]));
  AOTC_RETURN_IF_ERROR(CheckOnePerAxis("the size", shape.size(), in[0]));
  if (!step.empty()) AOTC_RETURN_IF_ERROR(CheckOnePerAxis("step", step.size(), in[0]));
  AOTC_RETURN_IF_ERROR(Validate(in[0].WithShape(shape)));
  for (int axis = 0; axis < in[0].rank(); ++axis) {
    if (Step(axis) == 0 || Step(axis) < -kMaxTensorBytes || Step(axis) > kMaxTensorBytes) {
      return Invalid("a slice cannot have a step of ", Step(axis));
    }
    const int64_t extent = in[0].shape[axis], first = begin[axis];
    const auto inside = [&](int64_t index) { return index >= 0 && index < extent; };
    if (shape[axis] == 0 ? first < 0 || first > extent
                         : !inside(first) || !inside(first + (shape[axis] - 1) * Step(axis))) {
      return Invalid("a slice of ", ToString(shape), " at ", ToString(begin), " leaves the input ",
                     ToString(in[0].shape));
    }
  }
  return in[0].WithShape(shape);
}

void Slice::Evaluate(InputTensors in, Tensor& out) const {
  Layout from = BoxAt(in[0].shape(), begin);
  for (int axis = 0; axis < std::ssize(shape); ++axis) from.strides[axis] *= Step(axis);
  ReadStrided(in[0], from, out);
}

void Concat::Fields(FieldVisitor& visit) { visit("axis", &axis); }

absl::StatusOr<TensorType> Concat::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, std::max<size_t>(in.size(), 1)));
  AOTC_RETURN_IF_ERROR(CheckAxis(axis, in[0]));
  TensorType type = in[0];
  int64_t total = 0;
  for (const TensorType& part : in) {
    if (part.rank() == type.rank()) type.shape[axis] = part.shape[axis];
    if (part != type) {
      return Invalid("cannot join ", ToString(in[0]), " and ", ToString(part), " on axis ", axis);
    }
    total += part.shape[axis];
  }
  type.shape[axis] = total;
  return type;
}

void Concat::Evaluate(InputTensors in, Tensor& out) const {
  Layout to = {DenseStrides(out.shape())};
  for (const Tensor& part : in) {
    CopyBox(part.shape(), part, {DenseStrides(part.shape())}, out, to);
    to.offset += part.shape()[axis] * to.strides[axis];
  }
}

void Pad::Fields(FieldVisitor& visit) {
  static constexpr std::string_view kModes[] = {"constant", "reflect", "symmetric"};
  visit("amounts", &amounts);
  visit.Enum("mode", mode, kModes);
  visit("value", &value);
}

absl::StatusOr<TensorType> Pad::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckOnePerAxis("the padding", amounts.size(), in[0]));
  TensorType type = in[0];
  if (type.dtype() == DType::kC64) return UnsupportedType(kName, type.element);
  if (!IsFloat(type.element) && static_cast<double>(Saturate(value, type.dtype())) != value) {
    return Invalid("the padding value ", value, " does not fit ", Name(type.dtype()));
  }
  for (int axis = 0; axis < type.rank(); ++axis) {
    const auto [before, after] = amounts[axis];
    int64_t most = kMaxTensorBytes;
    if (mode == PadMode::kSymmetric) most = type.shape[axis];
    if (mode == PadMode::kReflect) most = std::max<int64_t>(type.shape[axis] - 1, 0);
    if (std::min(before, after) < 0 || std::max(before, after) > most) {
      return Invalid("the padding of axis ", axis, " is ", before, ":", after,
                     ", but each side must be from 0 to ", most);
    }
    type.shape[axis] += before + after;
  }
  return type;
}

void Pad::Evaluate(InputTensors in, Tensor& out) const {
  if (mode != PadMode::kConstant) {
    out = in[0];
    for (int axis = 0; axis < std::ssize(amounts); ++axis) {
      if (amounts[axis].total() > 0) out = MirrorAxis(out, axis, amounts[axis], mode);
    }
    return;
  }
  std::vector<int64_t> begin;
  for (const Padding& amount : amounts) begin.push_back(amount.before);
  out = Tensor::Of(out.type(), {value});
  CopyBox(in[0].shape(), in[0], {DenseStrides(in[0].shape())}, out, BoxAt(out.shape(), begin));
}

void Broadcast::Fields(FieldVisitor& visit) { visit("shape", &shape); }

absl::StatusOr<TensorType> Broadcast::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_ASSIGN_OR_RETURN(const Shape common, BroadcastShapes(in[0].shape, shape));
  if (common != shape) {
    return Invalid("cannot broadcast ", ToString(in[0].shape), " to ", ToString(shape));
  }
  return in[0].WithShape(shape);
}

void Broadcast::Evaluate(InputTensors in, Tensor& out) const {
  Layout from = {DenseStrides(in[0].shape())};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (in[0].shape()[axis] != shape[axis]) from.strides[axis] = 0;
  }
  ReadStrided(in[0], from, out);
}

void Gather::Fields(FieldVisitor& visit) {
  visit("axis", &axis);
  visit("batch_dims", &batch_dims);
}

absl::StatusOr<TensorType> Gather::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  AOTC_RETURN_IF_ERROR(CheckAxis(axis, in[0]));
  const Shape &x = in[0].shape, &indices = in[1].shape;
  if (!IsPlainInteger(in[1].element) || ByteSize(in[1].dtype()) < 4) {
    return Unsupported("indices must be i32 or i64, not ", ToString(in[1].element));
  }
  if (batch_dims < 0 || batch_dims > axis || batch_dims > in[1].rank() ||
      !std::equal(x.begin(), x.begin() + batch_dims, indices.begin())) {
    return Invalid(ToString(x), " and indices ", ToString(indices), " do not share ", batch_dims,
                   " batch axes ahead of axis ", axis);
  }
  if (x[axis] == 0 && in[1].elements() > 0) return Invalid("cannot gather from an empty axis");
  Shape shape(x.begin(), x.begin() + axis);
  shape.insert(shape.end(), indices.begin() + batch_dims, indices.end());
  shape.insert(shape.end(), x.begin() + axis + 1, x.end());
  return in[0].WithShape(shape);
}

void Gather::Evaluate(InputTensors in, Tensor& out) const {
  Take(in[0], axis, in[1].Integers(), AxisSplit(in[0].shape(), batch_dims).outer, out);
}

absl::StatusOr<TensorType> DynamicUpdateSlice::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  const Shape &x = in[0].shape, &update = in[1].shape;
  if (in[0].element != in[1].element || in[2] != TensorType{{DType::kI32}, {in[0].rank()}} ||
      !std::equal(update.begin(), update.end(), x.begin(), x.end(), std::less_equal<>())) {
    return Invalid("cannot write ", ToString(in[1]), " into ", ToString(in[0]), " at a start of ",
                   ToString(in[2]));
  }
  return in[0];
}

void DynamicUpdateSlice::Evaluate(InputTensors in, Tensor& out) const {
  const Shape& box = in[1].shape();
  std::vector<int64_t> start = in[2].Integers();
  for (size_t axis = 0; axis < start.size(); ++axis) {
    start[axis] = std::clamp<int64_t>(start[axis], 0, out.shape()[axis] - box[axis]);
  }
  out = in[0];
  CopyBox(box, in[1], {DenseStrides(box)}, out, BoxAt(out.shape(), start));
}

void Bitcast::Fields(FieldVisitor& visit) { visit("type", &type); }

absl::StatusOr<TensorType> Bitcast::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, 1));
  const int64_t from = ByteSize(in[0].dtype()), to = ByteSize(type.dtype);
  Shape shape = in[0].shape;
  if (type.dtype == DType::kBool || (to > from && (shape.empty() || shape.back() != to / from))) {
    return Invalid("cannot read ", ToString(in[0]), " as ", ToString(type));
  }
  if (to > from) shape.pop_back();
  if (to < from) shape.push_back(from / to);
  return TensorType{type, shape};
}

void Bitcast::Evaluate(InputTensors in, Tensor& out) const { out = in[0].WithType(out.type()); }

}  // namespace aotc
