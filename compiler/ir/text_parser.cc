#include <algorithm>
#include <charconv>
#include <cstring>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/escaping.h"
#include "absl/strings/strip.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ir/text.h"

namespace aotc {
namespace {

constexpr int kMaxNesting = 32;
constexpr int64_t kMaxConstantBytes = int64_t{64} << 20;  // One value or a seed can fill it.

// Recursive descent. The first error empties the input, which ends every loop.
class Parser final : public FieldVisitor {
 public:
  Parser(std::string_view text, absl::Span<const Op> ops) : text_(text), rest_(text), ops_(ops) {}

  absl::StatusOr<Graph> Parse() {
    Graph graph = ReadGraph();
    if (!rest_.empty()) Expected("the end");
    AOTC_RETURN_IF_ERROR(status_);
    return graph;
  }

  // Reads the attribute that ReadAttribute is looking for, when the op offers it.
  void operator()(std::string_view name, FieldRef field) override {
    if (wanted_ != name) return;
    wanted_.reset();
    std::visit([&](auto ref) { Read(ref); }, field);
    wanted_.reset();
  }

 private:
  using Scope = absl::flat_hash_map<std::string_view, Value>;

  void Fail(std::string_view reason) {
    const auto line = 1 + std::count(text_.begin(), text_.end() - rest_.size(), '\n');
    status_.Update(Invalid("line ", line, ": ", reason));
    rest_ = text_ = {};
  }

  void Expected(std::string_view what) {
    Fail(absl::StrCat("expected ", what, " at ", Quoted(rest_.substr(0, rest_.find('\n')))));
  }

  std::string_view TakeWhile(absl::FunctionRef<bool(char)> wanted) {
    const size_t size = std::find_if_not(rest_.begin(), rest_.end(), wanted) - rest_.begin();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // The next character that counts; the end of the text reads as the end of a line.
  char Peek() {
    TakeWhile([](char c) { return c == ' ' || c == '\t' || c == '\r'; });
    if (rest_.starts_with('#')) TakeWhile([](char c) { return c != '\n'; });
    return rest_.empty() ? '\n' : rest_[0];
  }

  bool Take(std::string_view token) {
    Peek();
    return absl::ConsumePrefix(&rest_, token);
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Expected(Quoted(token));
  }

  std::string_view Word() {
    Peek();
    return TakeWhile([](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  }

  int Choice(absl::Span<const std::string_view> names) {
    const std::string_view word = Word();
    const auto* found = std::find(names.begin(), names.end(), word);
    if (found != names.end()) return static_cast<int>(found - names.begin());
    Fail("unknown word " + Quoted(word) + "." +
         Suggest(word, std::vector<std::string>(names.begin(), names.end())));
    return 0;
  }

  template <typename T>
    requires std::is_arithmetic_v<T>
  void Read(T* number) {
    Peek();
    const auto [end, error] = [&] {
      if constexpr (std::is_floating_point_v<T>) {  // macOS lacks the standard's.
        return absl::from_chars(rest_.data(), rest_.data() + rest_.size(), *number);
      } else {
        return std::from_chars(rest_.data(), rest_.data() + rest_.size(), *number);
      }
    }();
    if (error != std::errc()) return Expected("a number that fits its type");
    rest_.remove_prefix(end - rest_.data());
  }

  template <typename T>
  void Read(std::vector<T>* items, std::string_view open = "[", std::string_view close = "]") {
    items->clear();
    Expect(open);
    if (Take(close)) return;
    do {
      Read(&items->emplace_back());
    } while (Take(","));
    Expect(close);
  }

  void Read(bool* value) { *value = Choice({"false", "true"}) == 1; }
  void Read(EnumField field) { *field.value = Choice(field.names); }
  void Read(std::optional<ElementType>* element) { Read(&element->emplace()); }

  void Read(Padding* padding) {
    Read(&padding->before);
    Expect(":");
    Read(&padding->after);
  }

  void Read(std::string* text) {
    Expect("\"");
    bool escaped = false;
    const std::string_view quoted = TakeWhile([&](char c) {
      const bool inside = c != '\n' && (escaped || c != '"');
      escaped = !escaped && c == '\\';
      return inside;
    });
    text->clear();  // Abseil steps back from a null pointer when there is nothing to read.
    if (!quoted.empty() && !absl::CUnescape(quoted, text)) Fail("a string has a bad escape");
    Expect("\"");
  }

  void Read(ElementType* element) {
    std::vector<std::string_view> names;
    for (int i = 0; i <= static_cast<int>(DType::kC64); ++i) {
      names.push_back(Name(static_cast<DType>(i)));
    }
    *element = {static_cast<DType>(Choice(names))};
    if (!Take("(")) return;
    Quantization& quantization = element->quantization;
    if (Peek() == '[') {
      Read(&quantization.scales);
      Expect("@");
      Read(&quantization.axis);
    } else {
      Read(&quantization.scales.emplace_back());
    }
    Expect(",");
    Read(&quantization.zero_point);
    Expect(")");
  }

  void Read(TensorType* type) {
    Read(&type->element);
    Read(&type->shape);
    if (const absl::Status valid = Validate(*type); !valid.ok()) Fail(valid.message());
  }

  void Read(Tensor* tensor) {
    TensorType type;
    Read(&type);
    if (status_.ok() && type.bytes() > kMaxConstantBytes) return Fail("a constant is over 64 MiB");
    if (Take("random(")) {
      uint32_t seed = 0;
      Read(&seed);
      Expect(")");
      if (status_.ok()) *tensor = RandomTensor(type, seed);
      return;
    }
    WithStorageType(type.dtype(), [&]<typename T>(T) {
      std::vector<T> values;
      Read(&values, "{", "}");
      FillTensor(type, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)},
                 *tensor);
    });
  }

  void FillTensor(const TensorType& type, std::string_view bytes, Tensor& tensor) {
    if (!status_.ok()) return;
    if (std::ssize(bytes) != type.bytes() && std::ssize(bytes) != ByteSize(type.dtype())) {
      return Fail(absl::StrCat(ToString(type), " needs ", type.elements(), " values, or one"));
    }
    if (type.dtype() == DType::kBool &&
        std::any_of(bytes.begin(), bytes.end(), [](char c) { return c != 0 && c != 1; })) {
      return Fail("a bool is 0 or 1");
    }
    tensor = Tensor(type);
    char* data = tensor.mutable_bytes();
    for (int64_t at = 0, end = type.bytes(); at < end; at += std::ssize(bytes)) {
      std::memcpy(data + at, bytes.data(), bytes.size());
    }
  }

  void Read(std::shared_ptr<const Graph>* graph) {
    if (++depth_ > kMaxNesting) return Fail("graphs are nested too deeply");
    Expect("{");
    *graph = std::make_shared<const Graph>(ReadGraph());
    Expect("}");
    --depth_;
  }

  std::string_view ReadLabel() {
    Expect("%");
    const std::string_view label = TakeWhile(IsLabelCharacter);
    if (label.empty()) Expected("a label");
    return label;
  }

  std::vector<std::string_view> ReadLabels() {
    std::vector<std::string_view> labels;
    if (Peek() != '%') return labels;
    do {
      labels.push_back(ReadLabel());
    } while (Take(","));
    return labels;
  }

  Value Find(const Scope& scope, std::string_view label) {
    const auto found = scope.find(label);
    if (found != scope.end()) return found->second;
    Fail(absl::StrCat("%", label, " is not defined"));
    return {};
  }

  std::string ReadName(std::string_view label) {
    std::string name(label.empty() || absl::ascii_isdigit(label[0]) ? "" : label);
    if (Take("as ")) Read(&name);
    return name;
  }

  bool ReadAttribute(Op& op, std::string_view name) {
    wanted_ = name;
    op = op.VisitFields(*this);
    return !wanted_;
  }

  void ReadNode(Graph& graph, Scope& scope) {
    const std::vector<std::string_view> results = ReadLabels();
    if (!results.empty()) Expect("=");
    std::vector<std::string_view> op_names;
    for (const Op& op : ops_) op_names.push_back(op.name());
    const int choice = Choice(op_names);
    if (!status_.ok()) return;

    Op op = ops_[choice];
    std::vector<Value> inputs;
    for (const std::string_view label : ReadLabels()) inputs.push_back(Find(scope, label));
    ReadAttribute(op, "");
    while (absl::ascii_isalpha(Peek()) && !rest_.starts_with("as ")) {
      const std::string_view attribute = Word();
      Expect("=");
      if (!ReadAttribute(op, attribute)) {
        Fail(absl::StrCat(op.name(), " has no attribute ", Quoted(attribute)));
      }
    }
    std::string name = ReadName(results.empty() ? "" : results[0]);
    if (Peek() != '\n') Expected("the end of the line");
    if (!status_.ok()) return;

    const absl::StatusOr<Node*> node = graph.Add(op, inputs, std::move(name));
    if (!node.ok()) return Fail(absl::StrCat(op.name(), ": ", node.status().message()));
    if ((*node)->types().size() != results.size()) {
      return Fail(absl::StrCat(op.name(), " has ", (*node)->types().size(), " results"));
    }
    for (int i = 0; i < std::ssize(results); ++i) {
      if (!scope.emplace(results[i], (*node)->result(i)).second) {
        Fail(absl::StrCat("%", results[i], " is defined twice"));
      }
    }
  }

  void ReadOutputs(Graph& graph, const Scope& scope) {
    if (Peek() != '%') return;
    do {
      const std::string_view label = ReadLabel();
      if (const Value value = Find(scope, label)) graph.AddOutput(ReadName(label), value);
    } while (Take(","));
  }

  Graph ReadGraph() {
    Graph graph;
    Scope scope;
    while (!rest_.empty() && Peek() != '}') {
      if (Take("\n") || rest_.empty()) continue;
      if (Take("return")) {
        ReadOutputs(graph, scope);
      } else {
        ReadNode(graph, scope);
      }
    }
    if (const absl::Status valid = Verify(graph); !valid.ok()) Fail(valid.message());
    return graph;
  }

  std::string_view text_;
  std::string_view rest_;
  absl::Span<const Op> ops_;
  absl::Status status_;
  std::optional<std::string_view> wanted_;
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<Graph> ParseGraph(std::string_view text, absl::Span<const Op> ops) {
  return Parser(text, ops).Parse();
}

}  // namespace aotc
