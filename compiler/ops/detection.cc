#include "compiler/ops/detection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"

namespace aotc {
namespace {

using Corners = std::array<float, 4>;  // Top, left, bottom, right.

struct Detection {
  int64_t box;
  int64_t label;
  float score;
};
using Detections = std::vector<Detection>;

std::vector<Corners> Decode(const DetectionPostProcess& op, absl::Span<const float> encodings,
                            absl::Span<const float> anchors) {
  const std::array<double, 4> scales = {op.y_scale, op.x_scale, op.height_scale, op.width_scale};
  std::vector<Corners> boxes(anchors.size() / 4);
  for (size_t box = 0; box < boxes.size(); ++box) {
    const float* encoding = &encodings[box * 4];
    const float* anchor = &anchors[box * 4];
    for (int axis = 0; axis < 2; ++axis) {
      const double size = anchor[axis + 2];
      const auto centre = static_cast<float>(encoding[axis] / scales[axis] * size + anchor[axis]);
      const auto half =
          static_cast<float>(std::exp(encoding[axis + 2] / scales[axis + 2]) * size / 2);
      boxes[box][axis] = centre - half;
      boxes[box][axis + 2] = centre + half;
    }
  }
  return boxes;
}

float IntersectionOverUnion(const Corners& a, const Corners& b) {
  const auto area = [](const Corners& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto overlap = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0f);
  };
  if (area(a) <= 0 || area(b) <= 0) return 0;
  const float both = overlap(0) * overlap(1);
  return both / (area(a) + area(b) - both);
}

Detections Best(Detections detections, int64_t limit) {
  std::stable_sort(detections.begin(), detections.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  detections.resize(std::min<int64_t>(std::ssize(detections), limit));
  return detections;
}

Detections Suppress(const DetectionPostProcess& op, const std::vector<Corners>& boxes,
                    const Detections& candidates, int64_t limit) {
  Detections kept;
  for (const Detection& next : Best(candidates, std::ssize(candidates))) {
    if (next.score < op.score_threshold || std::ssize(kept) == limit) break;
    const auto hides = [&](const Detection& better) {
      return IntersectionOverUnion(boxes[better.box], boxes[next.box]) > op.iou_threshold;
    };
    if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(next);
  }
  return kept;
}

// `scored` has a row for each box, with an entry for each class.
Detections DetectRegular(const DetectionPostProcess& op, const std::vector<Corners>& boxes,
                         const std::vector<Detections>& scored) {
  Detections found;
  for (size_t label = 0; label < scored[0].size(); ++label) {
    Detections candidates;
    for (const Detections& row : scored) candidates.push_back(row[label]);
    const Detections kept = Suppress(op, boxes, candidates, op.detections_per_class);
    found.insert(found.end(), kept.begin(), kept.end());
  }
  return Best(found, op.max_detections);
}

Detections DetectFast(const DetectionPostProcess& op, const std::vector<Corners>& boxes,
                      const std::vector<Detections>& scored) {
  Detections candidates;
  for (const Detections& row : scored) candidates.push_back(Best(row, 1)[0]);
  Detections found;
  for (const Detection& kept : Suppress(op, boxes, candidates, op.max_detections)) {
    const Detections labels = Best(scored[kept.box], op.classes_per_detection);
    found.insert(found.end(), labels.begin(), labels.end());
  }
  return found;
}

}  // namespace

void DetectionPostProcess::Fields(FieldVisitor& visit) {
  visit("regular", &regular);
  visit("background", &background);
  visit("max_detections", &max_detections);
  visit("classes_per_detection", &classes_per_detection);
  visit("detections_per_class", &detections_per_class);
  visit("score_threshold", &score_threshold);
  visit("iou_threshold", &iou_threshold);
  visit("y_scale", &y_scale);
  visit("x_scale", &x_scale);
  visit("height_scale", &height_scale);
  visit("width_scale", &width_scale);
}

absl::StatusOr<std::vector<TensorType>> DetectionPostProcess::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  const TensorType& scores = in[1];
  if (!IsFloat(scores.element) && !IsQuantized8(scores.element)) {
    return UnsupportedType(kName, scores.element);
  }
  if (scores.rank() != 2 || scores.elements() == 0 ||
      in[0] != TensorType{{}, {scores.shape[0], 4}} || in[2] != in[0]) {
    return Invalid("encodings ", ToString(in[0]), ", scores ", ToString(scores), " and anchors ",
                   ToString(in[2]), " do not describe the same boxes");
  }
  if (background < 0 || classes_per_detection < 1 ||
      classes_per_detection > scores.shape[1] - background) {
    return Invalid("cannot report ", classes_per_detection, " of ", scores.shape[1], " classes, ",
                   background, " of them background");
  }
  if (max_detections < 1 || max_detections > kMaxTensorBytes || detections_per_class < 1) {
    return Invalid("a limit on the number of detections is out of range");
  }
  for (const float value : {y_scale, x_scale, height_scale, width_scale, iou_threshold}) {
    if (!std::isfinite(value) || value <= 0) {
      return Invalid("the box scales and the overlap threshold must be positive");
    }
  }
  if (!std::isfinite(score_threshold)) return Invalid("the score threshold must be finite");
  const int64_t rows = max_detections * classes_per_detection;
  return std::vector<TensorType>{{{}, {rows, 4}}, {{}, {rows}}, {{}, {rows}}, {{}, {1}}};
}

void DetectionPostProcess::Evaluate(InputTensors in, absl::Span<Tensor> out) const {
  const std::vector<Corners> boxes = Decode(*this, in[0].data<float>(), in[2].data<float>());
  const std::vector<float> scores = RealValues(in[1]);
  const int64_t classes = in[1].shape()[1];
  std::vector<Detections> scored(boxes.size());
  for (int64_t box = 0; box < std::ssize(boxes); ++box) {
    for (int64_t label = background; label < classes; ++label) {
      const float score = scores[box * classes + label];
      scored[box].push_back({box, label - background,
                             std::isnan(score) ? -std::numeric_limits<float>::infinity() : score});
    }
  }
  const Detections found = (regular ? DetectRegular : DetectFast)(*this, boxes, scored);
  for (int64_t row = 0; row < std::ssize(found); ++row) {
    const Corners& box = boxes[found[row].box];
    std::copy(box.begin(), box.end(), &out[0].mutable_data<float>()[row * 4]);
    out[1].SetInteger(row, found[row].label);
    out[2].SetStored(row, found[row].score);
  }
  out[3].SetInteger(0, std::ssize(found) / (regular ? 1 : classes_per_detection));
}

void NonMaxSuppression::Fields(FieldVisitor& visit) {
  visit("most", &most);
  visit("inclusive", &inclusive);
}

absl::StatusOr<std::vector<TensorType>> NonMaxSuppression::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  const TensorType &boxes = in[0], &scores = in[1];
  if (boxes.rank() != 3 || scores.rank() != 2 || !IsFloat(scores.element) ||
      boxes != TensorType{{}, {boxes.shape[0], scores.shape[1], 4}} || boxes.elements() == 0 ||
      scores.elements() == 0 || scores.shape[0] % boxes.shape[0] != 0) {
    return Invalid("boxes ", ToString(boxes), " and scores ", ToString(scores), " do not match");
  }
  if (in[2] != TensorType{{}, {3}}) return Invalid("the limits cannot be ", ToString(in[2]));
  if (most < 1) return Invalid("it must keep at least one box, not ", most);
  const int64_t rows = scores.shape[0];
  return std::vector<TensorType>{
      {{DType::kI32}, {rows, most}}, {{}, {rows, most}}, {{DType::kI32}, {rows}}};
}

void NonMaxSuppression::Evaluate(InputTensors in, absl::Span<Tensor> out) const {
  const int64_t rows = in[1].shape()[0], count = in[1].shape()[1];
  const absl::Span<const float> limits = in[2].data<float>();
  const float overlap = limits[0], least_score = limits[1], sigma = limits[2];
  for (int64_t row = 0; row < rows; ++row) {
    const float* boxes = &in[0].data<float>()[row / (rows / in[0].shape()[0]) * count * 4];
    const auto corners = [&](const Detection& detection) -> Corners {
      const float* box = boxes + 4 * detection.box;
      return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
              std::max(box[1], box[3])};
    };
    Detections candidates;
    for (int64_t box = 0; box < count; ++box) {
      const float score = in[1].data<float>()[row * count + box];
      if (score > least_score) candidates.push_back({box, 0, score});
    }
    for (int64_t kept = 0; kept < most && !candidates.empty(); ++kept) {
      const Detection best = *std::ranges::max_element(candidates, {}, &Detection::score);
      out[0].SetInteger(row * most + kept, best.box);
      out[1].SetStored(row * most + kept, best.score);
      out[2].SetInteger(row, kept + 1);
      Detections rest;
      for (Detection other : candidates) {
        const float ratio = IntersectionOverUnion(corners(best), corners(other));
        if (sigma > 0) other.score *= std::exp(-0.5F / sigma * ratio * ratio);
        const bool hidden = inclusive ? ratio >= overlap : ratio > overlap;
        if (other.box != best.box && !hidden && other.score > least_score) rest.push_back(other);
      }
      candidates = std::move(rest);
    }
  }
}

}  // namespace aotc
