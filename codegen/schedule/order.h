// Chooses the order of a program's layers.
#ifndef AOTC_CODEGEN_SCHEDULE_ORDER_H_
#define AOTC_CODEGEN_SCHEDULE_ORDER_H_

#include "codegen/program/program.h"

namespace aotc::codegen {

// Of a few orders, takes the one with the fewest bytes live at once. In each, a layer that frees as
// much as it takes, or is a convolution's reformat, runs as soon as it can. Returns how many
// layers now follow a later one.
int64_t ReorderLayers(Program& program);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_ORDER_H_
