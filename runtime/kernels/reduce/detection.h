// The end of an SSD detector: box decoding and non-maximum suppression. A box is decoded only when
// suppression reaches it.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_DETECTION_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_DETECTION_H_

#include "runtime/kernels/reduce/ranking.h"
#include "runtime/simd/vector_math.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct DetectionParams {
  int32_t boxes;
  int32_t columns;  // Of the scores, background included.
  int32_t background;
  int32_t max_detections;
  int32_t classes_per_detection;
  int32_t most_kept;  // By one suppression.
  float score_threshold;
  float iou_threshold;
  float box_scales[4];
  int32_t score_zero_point;
  float score_scale;
};

struct Corners {
  float edge[4];  // Top, left, bottom, right.

  float Area() const { return (edge[2] - edge[0]) * (edge[3] - edge[1]); }

  float IntersectionOverUnion(const Corners& other) const {
    if (Area() <= 0 || other.Area() <= 0) return 0;
    const auto overlap = [&](int axis) {
      return Greater(
          Lesser(edge[axis + 2], other.edge[axis + 2]) - Greater(edge[axis], other.edge[axis]),
          0.0F);
    };
    const float both = overlap(0) * overlap(1);
    return both / (Area() + other.Area() - both);
  }
};

template <typename Score>
struct Detector {
  const DetectionParams& params;
  const float* encodings;
  const Score* scores;
  const float* anchors;
  float* found_corners;
  float* found_classes;
  float* found_scores;
  Corners* kept;
  Ranked<float>* candidates;

  int classes() const { return params.columns - params.background; }
  const Score* Row(ptrdiff_t box) const {
    return scores + box * params.columns + params.background;
  }

  float Real(Score stored) const {
    if (__builtin_isnan(static_cast<float>(stored))) return -kInfinity;
    return (static_cast<float>(stored) - static_cast<float>(params.score_zero_point)) *
           params.score_scale;
  }

  // The best class of a box among those that rank below `limit`.
  Ranked<float> BestClass(int box, Ranked<float> limit = {kInfinity, -1}) const {
    Ranked<float> best = {-kInfinity, INT32_MAX};
    for (int32_t label = 0; label < classes(); ++label) {
      const Ranked<float> next = {Real(Row(box)[label]), label};
      if (limit.Outranks(next) && next.Outranks(best)) best = next;
    }
    return best;
  }

  Corners Decode(ptrdiff_t box) const {
    const float* encoding = encodings + 4 * box;
    const float* anchor = anchors + 4 * box;
    Corners corners;
    for (int axis = 0; axis < 2; ++axis) {
      const float size = anchor[axis + 2];
      const float centre = encoding[axis] / params.box_scales[axis] * size + anchor[axis];
      const F32 growth =
          VectorMath<false>::Exp(Splat(encoding[axis + 2] / params.box_scales[axis + 2]));
      corners.edge[axis] = centre - Lane(growth, 0) * size / 2;
      corners.edge[axis + 2] = centre + Lane(growth, 0) * size / 2;
    }
    return corners;
  }

  // Calls keep(box and score, corners) for the survivors, best first, while it returns true.
  template <typename ScoreOf, typename Keep>
  void Suppress(ScoreOf score_of, Keep keep) const {
    int count = 0;
    for (int32_t box = 0; box < params.boxes; ++box) {
      const float score = score_of(box);
      if (score >= params.score_threshold) candidates[count++] = {score, box};
    }
    Heap<Ranked<float>, true> heap(candidates, count);
    for (count = 0; count < params.most_kept && !heap.empty();) {
      const Ranked<float> next = heap.Pop();
      const Corners corners = Decode(next.index);
      bool hidden = false;
      for (int i = 0; i < count && !hidden; ++i) {
        hidden = kept[i].IntersectionOverUnion(corners) > params.iou_threshold;
      }
      if (hidden) continue;
      if (!keep(next, corners)) return;
      kept[count++] = corners;
    }
  }

  void Report(ptrdiff_t row, const Corners& corners, float label, float score) const {
    Store(found_corners + 4 * row, corners);
    found_classes[row] = label;
    found_scores[row] = score;
  }

  // Both modes return the number of rows that they filled.
  int Fast() const {
    int rows = 0;
    const auto best_score = [&](int box) {
      const Score largest = LargestOf(Row(box), classes());
      return !__builtin_isnan(static_cast<float>(largest)) ? Real(largest) : BestClass(box).value;
    };
    Suppress(best_score, [&](Ranked<float> box, const Corners& corners) {
      Ranked<float> label = {kInfinity, -1};
      for (int i = 0; i < params.classes_per_detection; ++i) {
        label = BestClass(box.index, label);
        Report(rows++, corners, static_cast<float>(label.index), label.value);
      }
      return true;
    });
    return rows;
  }

  int Regular() const {
    int rows = 0;
    for (int label = 0; label < classes(); ++label) {
      const auto score = [&](int box) { return Real(Row(box)[label]); };
      Suppress(score, [&](Ranked<float> box, const Corners& corners) {
        if (rows < params.max_detections) {
          ++rows;
        } else if (box.value <= found_scores[rows - 1]) {
          return false;
        }
        ptrdiff_t row = rows - 1;
        for (; row > 0 && found_scores[row - 1] < box.value; --row) {
          Report(row, Load<Corners>(found_corners + 4 * (row - 1)), found_classes[row - 1],
                 found_scores[row - 1]);
        }
        Report(row, corners, static_cast<float>(label), box.value);
        return true;
      });
    }
    return rows;
  }
};

// Scratch holds the corners that a suppression keeps, and then a candidate for each box.
template <bool kRegular, typename Score>
AOTC_NOINLINE void Detect(const DetectionParams& params, const float* encodings,
                          const Score* scores, const float* anchors, float* corners, float* classes,
                          float* best_scores, float* count, void* scratch, int /*begin*/,
                          int /*end*/) {
  auto* kept = static_cast<Corners*>(scratch);
  const Detector<Score> detector = {
      params,      encodings, scores,
      anchors,     corners,   classes,
      best_scores, kept,      reinterpret_cast<Ranked<float>*>(kept + params.most_kept)};
  const int rows = kRegular ? detector.Regular() : detector.Fast();
  const int detections = kRegular ? rows : rows / params.classes_per_detection;
  *count = static_cast<float>(detections);
  for (int row = rows; row < params.max_detections * params.classes_per_detection; ++row) {
    detector.Report(row, {}, 0, 0);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_DETECTION_H_
