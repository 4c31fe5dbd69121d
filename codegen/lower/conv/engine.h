// What an engine is: a row of the table in engines/table.cc, and the variants that it offers.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINE_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINE_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

struct Cost {
  double cycles;    // With everything in the nearest cache.
  int64_t scratch;  // The least that it can work in.
  int64_t weight_bytes;
  double margin = 1;        // Its time must be under this share of another's, for it to win.
  bool prefetches = false;  // Its weights, so that loading them hides behind its arithmetic.
};

// One way to compute a problem, such as one size of tile.
struct Variant {
  std::string name;  // Tuning files hold it, so it must keep its meaning.
  Cost cost;
  // Packs the weights and returns the layer, for the caller to add. The problem must still exist.
  std::function<Layer()> build;
  bool listed = true;  // Otherwise it is only for a tuning file that names it, or to save RAM.
};
using Variants = std::vector<Variant>;

template <typename Enum>
class EnumSet {
 public:
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) bits_ |= 1U << static_cast<int>(member);
  }
  constexpr bool contains(Enum member) const {
    return (bits_ >> static_cast<int>(member) & 1) != 0;
  }

 private:
  uint32_t bits_ = 0;
};

enum class Trait {
  kConvolution,  // And dense layers and matrix products.
  kDepthwise,
  kResidual,       // Its epilogue can add one.
  kActivation,     // Its epilogue can end in one.
  kTable,          // Or in a table.
  kPool,           // It can finish only the largest of two by two sums.
  kRunTimeFilter,  // It takes weights that are not constant.
  kXnnpack,
};

// Appends what an engine offers for a problem that its row admits, which may be nothing.
using ListVariants = void(const ConvProblem& problem, Lowering& lowering, Variants& variants);

struct Engine {
  Features needs;
  EnumSet<Products> products;
  EnumSet<Epilogue> epilogues;
  EnumSet<Trait> traits;
  ListVariants* list;
};

absl::Span<const Engine> AllEngines();

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINE_H_
