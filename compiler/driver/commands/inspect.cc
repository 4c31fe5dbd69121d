// `aotc inspect`. A model that does not compile is a finding here, and not a failure.
#include <iostream>

#include "compiler/driver/budgets.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/refusals.h"
#include "compiler/driver/summary.h"
#include "compiler/import/advice.h"

namespace aotc {
namespace {

// Names come last, since some are very long.
std::string DescribeTensors(const Listing& listing) {
  Rows rows;
  for (const auto& [name, type, op] : listing.computed) rows.push_back({op, type, ShellWord(name)});
  return Table(rows, 2);
}

std::string DescribeListedPorts(const Listing& listing) {
  Rows rows;
  for (const ListedTensor& port : listing.inputs) rows.push_back({"input ", port.name, port.type});
  for (const ListedTensor& port : listing.outputs) rows.push_back({"output", port.name, port.type});
  return Table(rows, 2);
}

void PrintContents(const ImportedModel& model) {
  Rows ops;
  for (const auto& [op, count] : model.source_ops) ops.push_back({op, WithCommas(count)});
  // The long list comes first, so that a terminal still shows the rest.
  std::cout << "Tensors to cut at with --inputs and --outputs\n"
            << DescribeTensors(model.listing) << "Inputs and outputs\n"
            << (model.refusals.empty() ? DescribePorts(model.graph)
                                       : DescribeListedPorts(model.listing))
            << "Ops\n"
            << Table(ops, 2);
  for (const std::string& note : model.notes) std::cout << "Note: " << Printable(note) << "\n";
}

void PrintVerdict(Graph& graph, const ModelOptions& options) {
  const absl::StatusOr<GeneratedModel> generated = CompileGraph(graph, options);
  const std::string_view target = options.codegen.target->name;
  const auto code_bytes =
      generated.ok() ? CodeBytesWithinLimit(graph, *generated, options) : generated.status();
  if (code_bytes.ok()) {
    std::cout << "Compiles for " << target << "\n" << DescribeCost(*generated, *code_bytes);
  } else {
    std::cout << "Does not compile for " << target << ": "
              << PrintableLines(code_bytes.status().message()) << "\n";
  }
}

}  // namespace

absl::Status InspectCommand(const ModelOptions& options) {
  ModelOptions listing = options;
  listing.import.list_tensors = true;
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, ImportModel(listing));
  PrintContents(model);
  if (model.refusals.empty()) {
    std::cout << "MACs as written: " << WithCommas(model.graph.Macs()) << "\n";
    AOTC_RETURN_IF_ERROR(DumpGraph(options, 0, "import", model.graph));
    PrintVerdict(model.graph, options);
    return absl::OkStatus();
  }
  if (model.open_inputs.empty()) {
    std::cout << "MACs in the nodes that could be read: " << WithCommas(model.graph.Macs()) << "\n";
  }
  std::cout << "Unsupported: " << DescribeRefusals(model.refusals) << "\n";
  return absl::OkStatus();
}

}  // namespace aotc
