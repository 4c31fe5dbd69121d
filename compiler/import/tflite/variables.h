// Turns reads and assignments of variables into dataflow.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_VARIABLES_H_
#define AOTC_COMPILER_IMPORT_TFLITE_VARIABLES_H_

#include <map>
#include <string>
#include <vector>

#include "compiler/ops/common/builder.h"

namespace aotc::tflite_import {

// A variable holds bytes: each reader gives them its own quantization, as in LiteRT.
class Variables {
 public:
  // For an initial value that the file does not hold, since a few bytes can ask for one.
  static constexpr int64_t kMaxImpliedBytes = int64_t{1} << 26;

  // For a nested graph, which can use only the variables that are passed to it.
  static Variables Nested(const std::vector<std::string>& names, const std::vector<Value>& values);

  bool pristine() const { return !nested_ && current_.empty(); }  // Nothing is read or assigned.
  // Whether a run depends on the value that the variable had before it.
  bool Carries(const std::string& name) const { return at_start_.contains(name); }
  void SetInitial(const std::string& name, Tensor value) { initial_[name] = std::move(value); }
  // As in LiteRT, a variable with no initial value starts at 0, or at its zero point if it is int8.
  Value Read(GraphBuilder& b, const std::string& name, const TensorType& declared);
  void Assign(GraphBuilder& b, const std::string& name, Value value);

  std::vector<std::string> Names() const;  // Of those that have a value or an initial one.
  std::vector<Value> Values(GraphBuilder& b, const std::vector<std::string>& names);

  // Ends the run: what changed becomes state, and what did not becomes a constant.
  void Finish(GraphBuilder& b);

 private:
  Value Current(GraphBuilder& b, const std::string& name);
  bool CheckKnown(GraphBuilder& b, const std::string& name) const;

  bool nested_ = false;
  std::map<std::string, Tensor> initial_;
  std::map<std::string, Value> at_start_;
  std::map<std::string, Value> current_;
};

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_VARIABLES_H_
