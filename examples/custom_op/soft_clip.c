/* The custom op SoftClip: y = x / (1 + |x| / limit). */
#include <string.h>

#include "runtime/aotc.h"

int soft_clip(const aotc_custom_call* call) {
  float limit;
  if (call->input_count != 1 || call->output_count != 1 || call->options_bytes != sizeof limit) {
    return 1;
  }
  const aotc_tensor* input = &call->inputs[0];
  const aotc_tensor* output = &call->outputs[0];
  if (input->dtype != AOTC_F32 || output->dtype != AOTC_F32 ||
      input->elements != output->elements) {
    return 1;
  }
  memcpy(&limit, call->options, sizeof limit);

  const float* x = (const float*)input->data;
  float* y = (float*)output->data;
  for (size_t i = 0; i < input->elements; ++i)
    y[i] = x[i] / (1 + (x[i] < 0 ? -x[i] : x[i]) / limit);
  return 0;
}
