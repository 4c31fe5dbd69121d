#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/text.h"

namespace aotc {
namespace {

struct FieldPrinter {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(int64_t value) const { return absl::StrCat(value); }
  std::string operator()(float value) const { return NumberText(value); }
  std::string operator()(double value) const { return NumberText(value); }
  std::string operator()(std::string_view enumerator) const { return std::string(enumerator); }
  std::string operator()(const std::string& text) const {
    return absl::StrCat("\"", absl::CEscape(text), "\"");
  }
  std::string operator()(const Padding& padding) const {
    return absl::StrCat(padding.before, ":", padding.after);
  }
  std::string operator()(const ElementType& element) const {
    return ToString(element, options.max_elements);
  }
  std::string operator()(const std::optional<ElementType>& element) const {
    return (*this)(element.value_or(ElementType{}));
  }
  std::string operator()(const TensorType& type) const {
    return (*this)(type.element) + ToString(type.shape);
  }
  template <typename T>
  std::string operator()(const std::vector<T>& items) const {
    const auto append = [&](std::string* text, const T& item) { *text += (*this)(item); };
    return absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
  }
  std::string operator()(const Tensor& tensor) const {
    const DType dtype = tensor.type().dtype();
    const bool floating = dtype == DType::kF32 || dtype == DType::kC64;
    const size_t count = (tensor.IsSplat() ? 1 : tensor.size()) * (dtype == DType::kC64 ? 2 : 1);
    std::string text = (*this)(tensor.type()) + " {";
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) text += ",";
      if (i == options.max_elements) return text + "...}";
      text += floating ? NumberText(tensor.data<float>()[i])
                       : absl::StrCat(tensor.Integer(static_cast<int64_t>(i)));
    }
    return text + "}";
  }
  std::string operator()(const std::shared_ptr<const Graph>& graph) const {
    if (!graph || !nested_graphs) return "{...}";
    const std::string body = absl::StrCat("\n", absl::StripSuffix(ToText(*graph, options), "\n"));
    return absl::StrCat("{", absl::StrReplaceAll(body, {{"\n", "\n  "}}), "\n}");
  }

  TextOptions options;
  bool nested_graphs = true;
};

std::string Attributes(const Op& op, const FieldPrinter& print) {
  const std::vector<Field> defaults = op.WithDefaultFields().fields();
  std::string text;
  for (const Field& field : op.fields()) {
    // The default kind of an op is just one kind among many, so it is spelled out.
    const bool always = field.name.empty() || field.name == "kind";
    if (!always && std::find(defaults.begin(), defaults.end(), field) != defaults.end()) continue;
    absl::StrAppend(&text, " ", field.name, field.name.empty() ? "" : "=",
                    std::visit(print, field.value));
  }
  return text;
}

class GraphPrinter {
 public:
  GraphPrinter(const Graph& graph, const TextOptions& options)
      : graph_(graph), print_{options}, labels_(graph.id_limit()) {}

  std::string Print() {
    // Inputs come first, because the text gives their order by position.
    for (const Node* input : graph_.inputs()) PrintNode(*input);
    for (const Node& node : graph_.nodes()) {
      if (!node.As<Input>() && !node.As<Output>()) PrintNode(node);
    }
    text_ += "return";
    for (const Node* output : graph_.outputs()) {
      absl::StrAppend(&text_, output == graph_.outputs()[0] ? " " : ", ", Label(output->input()),
                      NameSuffix(*output, Label(output->input())));
    }
    return text_ + "\n";
  }

 private:
  std::string NewLabel(const std::string& name) {
    const bool usable = print_.options.names && !name.empty() && !absl::ascii_isdigit(name[0]) &&
                        name.find(':') == std::string::npos &&
                        std::all_of(name.begin(), name.end(), IsLabelCharacter);
    return usable && taken_.insert(name).second ? name : absl::StrCat(next_number_++);
  }

  std::string Label(Value value) const {
    const std::string& label = labels_[value.node->id()];
    return value.index == 0 ? "%" + label : absl::StrCat("%", label, ":", value.index);
  }

  std::string NameSuffix(const Node& node, std::string_view label) const {
    const bool unnamed = label.size() < 2 || absl::ascii_isdigit(label[1]);
    if (!print_.options.names || node.name() == (unnamed ? "" : label.substr(1))) return "";
    return " as " + print_(node.name());
  }

  void PrintNode(const Node& node) {
    const int results = static_cast<int>(node.types().size());
    if (results > 0) labels_[node.id()] = NewLabel(node.name());
    for (int i = 0; i < results; ++i) {
      absl::StrAppend(&text_, Label(node.result(i)), i + 1 < results ? ", " : " = ");
    }
    text_ += node.op().name();
    for (int i = 0; i < std::ssize(node.inputs()); ++i) {
      absl::StrAppend(&text_, i == 0 ? " " : ", ", Label(node.input(i)));
    }
    absl::StrAppend(&text_, Attributes(node.op(), print_), NameSuffix(node, Label(node.result())),
                    "\n");
  }

  const Graph& graph_;
  FieldPrinter print_;
  std::vector<std::string> labels_;  // By node id.
  absl::flat_hash_set<std::string> taken_;
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

bool IsLabelCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '/' || c == ':';
}

std::string ToText(const Graph& graph, const TextOptions& options) {
  return GraphPrinter(graph, options).Print();
}

std::string Describe(const Node& node) {
  const FieldPrinter print = {.options = {.max_elements = 4}, .nested_graphs = false};
  const auto append = [&](std::string* text, const TensorType& type) { *text += print(type); };
  std::string text = absl::StrCat(node.op().name(), Attributes(node.op(), print));
  if (node.inputs().empty()) return text;
  absl::StrAppend(&text, ": ", absl::StrJoin(node.InputTypeList(), ", ", append));
  if (node.types().empty()) return text;
  return absl::StrCat(text, " -> ", absl::StrJoin(node.types(), ", ", append));
}

}  // namespace aotc
