#include "codegen/lower/core/lowering.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/lower/sequence/history.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/movement.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostWeightBytes = (int64_t{1} << 31) - 4096;

bool Suits(const View& view, Layout layout) {
  switch (layout) {
    case Layout::kAny:
      return true;
    case Layout::kChannels:
      return view.rank() == 0 || view.strides.back() == 1;
    case Layout::kRuns:
      return view.run() > 1 || view.dense();
    case Layout::kDense:
      return view.dense();
  }
  return false;
}

// Shorter runs slow a kernel down by more than a copy costs.
bool IsWorthWritingInPlace(const View& view) {
  return view.dense() || view.run() * view.element_bytes() >= 16;
}

// About what the weights will take. A filter is packed anew for each bias that it is used with.
int64_t ExpectedWeightBytes(const Graph& graph) {
  std::set<std::set<std::pair<const char*, size_t>>> seen;
  int64_t bytes = 0;
  for (const Node& node : graph.nodes()) {
    std::set<std::pair<const char*, size_t>> constants;
    for (const Value input : MainNode(node).inputs()) {
      if (input.constant())
        constants.emplace(input.constant()->bytes().data(), input.constant()->bytes().size());
    }
    if (!seen.insert(constants).second) continue;
    for (const auto& [data, size] : constants) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

// The bytes are this, repeated.
std::string_view ShortestPattern(std::string_view bytes) {
  for (size_t period = 1; 2 * period <= bytes.size(); ++period) {
    if (bytes.size() % period == 0 && bytes.starts_with(bytes.substr(period))) {
      return bytes.substr(0, period);
    }
  }
  return bytes;
}

absl::Status CheckWeightBytes(int64_t bytes) {
  if (bytes <= kMostWeightBytes) return absl::OkStatus();
  return Unsupported("the packed weights would take ", bytes,
                     " bytes or more, and the limit is 2 GiB");
}

}  // namespace

Lowering::Lowering(const Graph& graph, const CodegenOptions& options)
    : graph_(graph), options_(options) {
  for (const Node& node : graph.nodes()) {
    const Node& main = MainNode(node);
    if (main.As<Dense>() && main.input(1).constant())
      dense_layers_[main.input(1).constant()->bytes().data()].push_back(&main);
    const auto* fusion = node.As<Fusion>();
    if (!fusion) continue;
    outer_values_[fusion->root().result()] = node.result();
    for (size_t i = 0; const Node* input : fusion->body->inputs())
      outer_values_[input->result()] = node.inputs()[i++];
  }
}

Value Lowering::Outer(Value value) const {
  const auto found = outer_values_.find(value);
  return found == outer_values_.end() ? value : found->second;
}

absl::StatusOr<Program> Lowering::Run() && { return LowerGraph(0, 0); }

absl::StatusOr<Program> Lowering::RunAsRoutine(size_t carried) && { return LowerGraph(1, carried); }

absl::StatusOr<Program> Lowering::LowerGraph(int64_t first_port, size_t carried) {
  const int64_t expected = ExpectedWeightBytes(graph_);
  AOTC_RETURN_IF_ERROR(CheckWeightBytes(expected));
  // To grow, it would have to be held twice. Room that padding does not fill is never touched.
  program_.weights.reserve(2 * expected);

  auto new_port = [&, next = first_port](const Node* node, Storage storage,
                                         const TensorType& type) mutable {
    return NewBuffer({node->name(), storage, type.bytes(), next++}, type.dtype(), type.shape);
  };
  for (size_t i = 0; const Node* input : graph_.inputs()) {
    Define(input->result(),
           i < carried ? carried_[graph_.outputs()[i]] = NewVariable(input->name(), input->type())
                       : new_port(input, Storage::kInput, input->type()));
    ++i;
  }
  for (const Node* output : graph_.outputs()) {
    if (carried_.contains(output)) continue;
    destinations_[output] = new_port(output, Storage::kOutput, output->input().type());
  }
  DeclareHistories();
  ChooseDestinations();

  std::vector<std::string> refusals;
  for (const Node& node : graph_.nodes()) {
    if (const absl::Status status = LowerNode(node); !status.ok()) {
      refusals.push_back(absl::StrCat("node ", Quoted(node.name()), " (",
                                      MainNode(node).op().name(), "): ", status.message()));
      for (int i = 0; i < static_cast<int>(node.types().size()); ++i) {
        Write(node.result(i), Layout::kAny);
      }
    }
    AOTC_RETURN_IF_ERROR(CheckWeightBytes(std::ssize(program_.weights)));
  }
  if (!refusals.empty()) return Unsupported(absl::StrJoin(refusals, "\n"));
  WriteVariables();

  AOTC_RETURN_IF_ERROR(CheckWeightBytes(std::ssize(program_.weights)));
  // Some microkernels load the next weights before they know that there are none.
  program_.weights.append(target().alignment(), '\0');
  if (program_.state_bytes > 0) program_.state_bytes += kOverreadBytes;
  return std::move(program_);
}

// From the outputs back, so that nested concatenations share the outermost one's buffer.
void Lowering::ChooseDestinations() {
  for (auto it = graph_.nodes().rbegin(); it != graph_.nodes().rend(); ++it) {
    const Node& node = *it;
    node_ = &node;
    if (replaced_.contains(&node)) continue;
    const auto offered = offers_.find(node.result());
    const auto gather = [&] {
      if (destinations_.contains(&node)) return destinations_[&node];  // A window in the state.
      return destinations_[&node] = offered != offers_.end() &&
                                            offered->second.shape == node.type().shape &&
                                            IsWorthWritingInPlace(offered->second)
                                        ? offered->second
                                        : Temporary(node.type().dtype(), node.type().shape);
    };
    if (node.As<Output>() && !carried_.contains(&node)) {
      Offer(node.input(), destinations_[&node]);
    } else if (const auto* concat = node.As<Concat>()) {
      const View whole = gather();
      for (size_t i = 0; const View& part : ConcatParts(node, whole, concat->axis)) {
        Offer(node.inputs()[i++], part);
      }
    } else if (const auto* pad = node.As<Pad>()) {
      Offer(node.input(), PadInterior(gather(), pad->amounts));
    } else if (offered != offers_.end() && (node.As<Reshape>() || node.As<Transpose>())) {
      OfferThroughMove(node, View(offered->second));
    }
  }
}

void Lowering::OfferThroughMove(const Node& move, const View& place) {
  if (place.elements() == 0) return;
  const bool folds = options_.fold_output_layout && storage(place) == Storage::kOutput &&
                     move.input().SoleUser() != nullptr;
  if (const auto* transpose = move.As<Transpose>()) {
    if (!folds || place.shape != move.type().shape) return;
    Offer(move.input(), place.Untransposed(transpose->permutation));
  } else if (const auto view = place.Reshaped(move.input().shape()); view || folds) {
    Offer(move.input(), view.value_or(place));
  }
}

void Lowering::Offer(Value value, const View& view) { offers_.try_emplace(value, view); }

absl::Status Lowering::LowerNode(const Node& node) {
  node_ = &node;
  if (const auto replaced = replaced_.find(&node); replaced != replaced_.end()) {
    if (replaced->second) replaced->second();
    return absl::OkStatus();
  }
  if (const auto* read = node.As<ReadState>()) {
    Define(node.result(), variables_[read->variable] =
                              DeclareVariable(read->variable, node.type(), read->initial.bytes()));
  }
  if (node.As<Input>() || node.As<Constant>() || node.As<ReadState>() || node.As<WriteState>() ||
      carried_.contains(&node)) {
    return absl::OkStatus();
  }
  const auto is_empty = [](const TensorType& type) { return type.elements() == 0; };
  if (std::ranges::all_of(node.types(), is_empty) && !HasEffect(node)) {
    for (int i = 0; i < std::ssize(node.types()); ++i) Write(node.result(i), Layout::kAny);
    return absl::OkStatus();
  }
  LowerFunction* lower = FindLowering(node.op().name());
  if (!lower) return Unsupported("there is no kernel for this op");

  const size_t first = program_.layers.size();
  AOTC_RETURN_IF_ERROR(lower(node, *this));
  // Unless they have been shared between its parts.
  if (program_.layers.size() > first &&
      std::none_of(&program_.layers[first], &program_.layers.back() + 1,
                   [](const Layer& layer) { return layer.macs > 0; }))
    program_.layers.back().macs = node.Macs();
  return absl::OkStatus();
}

bool Lowering::RepacksOften(const Node& dense) const {
  constexpr int kMostCopies = 3;
  const Tensor* filter = dense.As<Dense>() ? dense.input(1).constant() : nullptr;
  if (!filter) return false;
  const auto bias = [](const Node& node) {
    return node.input(2).constant() ? node.input(2).constant()->bytes().data() : nullptr;
  };
  const std::vector<const Node*>& users = dense_layers_.at(filter->bytes().data());
  const Node& first = *users.front();
  int copies = 0;
  for (auto other = users.begin(); other != users.end() && copies < kMostCopies; ++other) {
    copies += bias(**other) != bias(first) || (*other)->type().element != first.type().element ||
              (*other)->input().type().element != first.input().type().element;
  }
  return copies == kMostCopies;
}

std::string Lowering::AddRoutine(Routine routine) {
  const std::set<std::string>& functions = routine.program->custom_functions;
  program_.custom_functions.insert(functions.begin(), functions.end());
  program_.routines.push_back(std::move(routine));
  return Routine::Namespace(program_.routines.size() - 1) + "::Run";
}

View Lowering::NewVariable(const std::string& name, const TensorType& type) {
  View view = NewBuffer({name, Storage::kState, type.bytes(), program_.state_bytes}, type.dtype(),
                        type.shape);
  program_.state_bytes += RoundUp(type.bytes(), target().alignment());
  program_.variables.push_back({name, view.buffer});
  return view;
}

View Lowering::DeclareVariable(const std::string& name, const TensorType& type,
                               std::string_view initial) {
  View view = NewVariable(name, type);
  const std::string_view pattern = ShortestPattern(initial);
  if (pattern.size() == 1) program_.variables.back().fill = static_cast<uint8_t>(pattern[0]);
  if (pattern.size() > 1) program_.variables.back().initial = Weights(pattern).buffer;
  return view;
}

// All windows slide in one first layer, so that new frames can be computed straight into them.
void Lowering::DeclareHistories() {
  for (const History& history : FindHistories(graph_)) {
    if (history.grows_state() && !options_.windows_in_state) continue;
    node_ = history.read;
    const ReadState& read = *node_->As<ReadState>();
    for (const Node* unused : history.unused) replaced_[unused] = nullptr;
    if (history.form == History::Form::kRing) {
      const Ring ring = {DeclareVariable(read.variable, node_->type(), read.initial.bytes()),
                         NewVariable(read.variable + " position", {{DType::kI32}, {1}})};
      for (const Node* user : history.past().users()) {
        if (user != history.concat)
          replaced_[user] = [=, this] { AddRingRead(*user, ring, *this); };
      }
      ring_writes_.emplace_back([=, this] {
        node_ = history.read;
        AddRingWrite(history.concat->input(1), ring, *this);
      });
      continue;
    }
    const View window = destinations_[history.concat] =
        DeclareVariable(read.variable, history.concat->type(), InitialWindow(history));
    Define(history.past(), ConcatParts(*history.concat, window, history.axis)[0]);
    program_.windows_take_state |= history.grows_state();
    Layer slide = SlideLayer(history, window, *this);
    if (program_.layers.empty()) {
      Append(std::move(slide));
    } else {
      program_.layers[0].Join(std::move(slide));
    }
  }
}

// Last of all, since any layer may read the old values, and so may the new ones.
void Lowering::WriteVariables() {
  struct Update {
    const Node* node;
    View from;
    View to;
  };
  for (const std::function<void()>& write : ring_writes_) write();
  std::vector<Update> updates;
  for (const Node& node : graph_.nodes()) {
    const auto* write = node.As<WriteState>();
    if (write ? !variables_.contains(write->variable) : !carried_.contains(&node)) continue;
    node_ = &node;
    Update update = {&node, Read(node.input()),
                     write ? variables_[write->variable] : carried_[&node]};
    if (update.from == update.to) continue;
    if (storage(update.from) == Storage::kState) {
      const View copy = Temporary(update.from.dtype, update.from.shape);
      Copy(update.from, copy, *this);
      update.from = copy;
    }
    updates.push_back(update);
  }
  for (const Update& update : updates) {
    node_ = update.node;
    Copy(update.from, update.to, *this);
  }
}

View Lowering::Read(Value value, Layout layout) { return Read(value, value.shape(), layout); }

View Lowering::Held(Value value) {
  value = Outer(value);
  if (!views_.contains(value)) Define(value, Weights(*value.constant()));
  return views_.at(value);
}

View Lowering::Read(Value value, const Shape& shape, Layout layout) {
  const View held = Held(value);
  if (held.elements() == 0) return View::Dense(held.buffer, held.dtype, shape);
  if (const auto view = held.Reshaped(shape); view && Suits(*view, layout)) return *view;

  const Node* reader = std::exchange(node_, Outer(value).node);
  const View copy = Temporary(held.dtype, held.shape);
  Copy(held, copy, *this);
  node_ = reader;
  Define(value, copy);
  return *copy.Reshaped(shape);
}

View Lowering::Write(Value value, Layout layout) { return Write(value, value.shape(), layout); }

View Lowering::Write(Value value, const Shape& shape, Layout layout) {
  if (const auto offer = offers_.find(Outer(value)); offer != offers_.end()) {
    const auto view = offer->second.Reshaped(shape);
    if (view && Suits(*view, layout) && (layout == Layout::kAny || IsWorthWritingInPlace(*view))) {
      Define(value, offer->second);
      return *view;
    }
  }
  const View view = Temporary(value.type().dtype(), value.shape());
  Define(value, view);
  return View::Dense(view.buffer, view.dtype, shape);
}

std::optional<View> Lowering::Offered(Value value) const {
  const auto offer = offers_.find(Outer(value));
  return offer == offers_.end() ? std::nullopt : std::optional(offer->second);
}

void Lowering::AppendResult(Value value, std::vector<View>& operands) {
  const std::optional<View> place = Offered(value);
  std::vector<View> reshaped;
  for (const View& operand : operands) {
    const auto view = place ? operand.Reshaped(place->shape) : std::nullopt;
    if (view) reshaped.push_back(*view);
  }
  const bool fits = place && reshaped.size() == operands.size() && IsWorthWritingInPlace(*place);
  if (fits) operands = std::move(reshaped);
  operands.push_back(Write(value, fits ? place->shape : value.shape(), Layout::kRuns));
}

std::optional<int64_t> Lowering::scratch_limit() const {
  const auto own = options_.layer_scratch_limits.find(node_->name());
  return own == options_.layer_scratch_limits.end() ? options_.scratch_limit : own->second;
}

View Lowering::NewBuffer(Buffer buffer, DType dtype, Shape shape) {
  program_.buffers.push_back(std::move(buffer));
  return View::Dense(static_cast<int>(program_.buffers.size()) - 1, dtype, std::move(shape));
}

View Lowering::Temporary(DType dtype, Shape shape) {
  const int64_t bytes = ElementCount(shape) * ByteSize(dtype);
  return NewBuffer({node_->name(), Storage::kArena, bytes}, dtype, std::move(shape));
}

View Lowering::Weights(std::string_view bytes) {
  const auto size = static_cast<int64_t>(bytes.size());
  const size_t hash = std::hash<std::string_view>()(bytes);
  for (auto [it, end] = weights_by_hash_.equal_range(hash); it != end; ++it) {
    const Buffer& known = program_.buffers[it->second];
    if (std::string_view(program_.weights).substr(known.position, known.bytes) == bytes) {
      return View::Dense(it->second, DType::kU8, {size});
    }
  }
  const int64_t position =
      RoundUp(static_cast<int64_t>(program_.weights.size()), target().alignment());
  program_.weights.resize(position);
  program_.weights.append(bytes);
  View view = NewBuffer({node_->name(), Storage::kWeights, size, position}, DType::kU8, {size});
  weights_by_hash_.emplace(hash, view.buffer);
  return view;
}

View Lowering::Weights(const Tensor& tensor) {
  return View::Dense(Weights(tensor.bytes()).buffer, tensor.type().dtype(), tensor.shape());
}

bool Lowering::MayOverread(const View& view) const {
  if (view.buffer < 0) return false;  // It could be put anywhere.
  return storage(view) != Storage::kInput && storage(view) != Storage::kOutput;
}

Layer Lowering::MakeLayer(std::string kernel, std::string_view header, Call call) const {
  const Node& node = MainNode(*node_);
  Layer layer;
  layer.name = node_->name();
  layer.op = node.op().name();
  layer.kernel = std::move(kernel);
  layer.result = ToString(node.types().empty() ? node.input().type() : node.type());
  layer.headers.insert(header);
  call.known &= may_specialize();
  layer.calls.push_back(std::move(call));
  if (node.As<Convert>()) layer.role = Role::kReformat;
  // A pass over memory. Kernels that do more say so.
  const int64_t vector_bytes = int64_t{4} * target().isa.simd.lanes;
  for (const Operand& operand : layer.calls[0].operands) {
    if (!operand.has_buffer()) continue;
    layer.cycles += static_cast<double>(
        CeilDiv(operand.view.elements() * operand.view.element_bytes(), vector_bytes));
  }
  return layer;
}

void Lowering::Uses(Layer& layer, const XnnpackKernel& kernel) {
  layer.kernel = kernel.Symbol();
  layer.overreads = true;
  layer.external_kernels.push_back({kernel.Symbol(), kernel.Signature(), kernel.SourcePath()});
}

}  // namespace aotc::codegen
