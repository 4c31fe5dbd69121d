// Lets stripes and threads take the images of a batch one after another.
#ifndef AOTC_CODEGEN_SCHEDULE_BATCHES_H_
#define AOTC_CODEGEN_SCHEDULE_BATCHES_H_

#include "codegen/program/program.h"

namespace aotc::codegen {

// A layer that loops over images then counts its rows through all of them. A range of rows would
// otherwise touch every image, and so nearly all of each tensor.
void StackImages(Program& program);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_BATCHES_H_
