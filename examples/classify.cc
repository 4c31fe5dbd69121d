// Reads an 8x8 image, as 64 numbers from 0 (paper) to 16 (ink), and prints the digit it shows.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>

#include "digits.h"

namespace {

constexpr float kInkMax = 16;  // The model was trained on pixels scaled to [0, 1].

alignas(DIGITS_ARENA_ALIGN) uint8_t arena[DIGITS_ARENA_BYTES];

int8_t Quantize(float real) {
  const float steps = std::round(real / DIGITS_INPUT_SCALE) + DIGITS_INPUT_ZERO_POINT;
  return static_cast<int8_t>(std::clamp<float>(steps, INT8_MIN, INT8_MAX));
}

float Dequantize(int8_t score) {
  return static_cast<float>(score - DIGITS_OUTPUT_ZERO_POINT) * DIGITS_OUTPUT_SCALE;
}

}  // namespace

int main() {
  int8_t image[DIGITS_INPUT_ELEMENTS];
  for (int8_t& pixel : image) {
    float ink = 0;
    if (std::scanf("%f", &ink) != 1 || !(ink >= 0 && ink <= kInkMax)) {
      std::fputs("classify: expected 64 numbers from 0 to 16 on standard input\n", stderr);
      return 1;
    }
    pixel = Quantize(ink / kInkMax);
  }

  int8_t scores[DIGITS_OUTPUT_ELEMENTS];
  if (digits_run(arena, sizeof(arena), image, scores) != AOTC_OK) {
    std::fputs("classify: the model did not run\n", stderr);
    return 1;
  }

  const int8_t* best = std::max_element(scores, scores + DIGITS_OUTPUT_ELEMENTS);
  std::printf("digit %td, probability %.2f\n", best - scores, Dequantize(*best));
  return 0;
}
