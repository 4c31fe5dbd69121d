/* Classifies one image of a digit, a step at a time. Exits with 0 if it sees the 7. */
#include <stdint.h>

#include "board.h"
#include "digits.h"

enum { kInkMax = 16 };

/* clang-format off */
static const uint8_t kInk[DIGITS_INPUT_ELEMENTS] = {
    0, 0, 10, 16, 15,  0,  0, 0,
    0, 4, 14,  8, 16,  1,  0, 0,
    0, 0,  1,  4, 16,  0,  2, 0,
    0, 0,  3, 11, 16, 16, 13, 0,
    0, 0, 12, 16, 11,  7,  2, 0,
    0, 0,  6, 16,  0,  0,  0, 0,
    0, 0,  7, 15,  0,  0,  0, 0,
    0, 0, 12, 11,  0,  0,  0, 0,
};
/* clang-format on */

static _Alignas(DIGITS_ARENA_ALIGN) uint8_t arena[DIGITS_ARENA_BYTES];

int main(void) {
  int8_t image[DIGITS_INPUT_ELEMENTS];
  for (int i = 0; i < DIGITS_INPUT_ELEMENTS; ++i) {
    const float steps = (float)kInk[i] / kInkMax / DIGITS_INPUT_SCALE;
    image[i] = (int8_t)((int)(steps + 0.5f) + DIGITS_INPUT_ZERO_POINT);
  }

  int8_t scores[DIGITS_OUTPUT_ELEMENTS];
  uint32_t cursor = 0;
  aotc_status status;
  do {
    status = digits_step(arena, sizeof arena, image, scores, &cursor);
    /* Feed the watchdog or poll for events here. */
  } while (status == AOTC_MORE);
  if (status != AOTC_OK) {
    Print(aotc_status_text(status));
    return 1;
  }

  int best = 0;
  for (int i = 1; i < DIGITS_OUTPUT_ELEMENTS; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  char line[] = "digit ?\n";
  line[6] = (char)('0' + best);
  Print(line);
  return best == 7 ? 0 : 1;
}
