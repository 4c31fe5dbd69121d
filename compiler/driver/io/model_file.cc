#include "compiler/driver/io/model_file.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/os.h"
#include "compiler/import/graphdef/importer.h"
#include "compiler/import/onnx/importer.h"
#include "compiler/import/state_pairs.h"
#include "compiler/import/tflite/tflite_importer.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/passes/canonical/node_order.h"
#include "compiler/passes/pipeline.h"

namespace aotc {
namespace {

constexpr char kFromKeras[] =
    "Convert it to .tflite with "
    "tf.lite.TFLiteConverter.from_keras_model(keras.models.load_model(PATH)).convert().";

absl::Status SavedModelError() {
  return Invalid(
      "this is a TensorFlow SavedModel. Convert it to .tflite with "
      "tf.lite.TFLiteConverter.from_saved_model(FOLDER).convert().");
}

bool IsTflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

// It opens with a version in field 1, where a GraphDef has a node. A SavedModel's is 1; ONNX models
// have had 3 or more since its first release.
bool IsOnnx(const fs::path& path, std::string_view bytes) {
  return path.extension() == ".onnx" ||
         (bytes.size() > 2 && bytes[0] == 0x08 && bytes[1] >= 3 && bytes[1] < 32 &&
          absl::StrContains("\x12\x1a\x22\x28\x32\x3a\x42", bytes[2]));
}

absl::Status RefuseOtherKinds(const fs::path& path, std::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    return Invalid(
        "this is a Git LFS pointer, not the model. Fetch the model with `git lfs pull`.");
  }
  const std::string_view text = absl::StripLeadingAsciiWhitespace(bytes.substr(0, 256));
  if (absl::StartsWithIgnoreCase(text, "<!doctype html") ||
      absl::StartsWithIgnoreCase(text, "<html")) {
    return Invalid("this is an HTML page, not a model. Download the raw file and not its page.");
  }
  if (bytes.starts_with("PK\3\4")) {
    if (absl::StrContains(bytes, "model.weights.h5")) {
      return Invalid("this is a Keras zip archive. ", kFromKeras);
    }
    if (absl::StrContains(bytes, "data.pkl")) {
      return Invalid("this is a PyTorch zip archive. Export the model with torch.onnx.export.");
    }
    return Invalid(
        "this is a zip archive. Unpack it and pass the .tflite, .onnx or .pb file inside.");
  }
  if (bytes.starts_with("\x1f\x8b")) return Invalid("this is a gzip file. Unpack it first.");
  if (bytes.starts_with("\x89HDF")) return Invalid("this is an HDF5 (Keras) file. ", kFromKeras);
  if (bytes.starts_with("\x93NUMPY")) return Invalid("this is a NumPy array, not a model");

  if (bytes.starts_with("\x08\x01\x12")) return SavedModelError();
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM") {
    return Invalid("this is ONNX Runtime's own format. Pass the .onnx file that it was made from.");
  }
  if (IsOnnx(path, bytes)) return absl::OkStatus();
  if (text.starts_with("node {")) {
    return Invalid("this is a GraphDef in text form. Save it with as_text=False.");
  }
  // A GraphDef opens with the tag of its nodes, library or version.
  if (path.extension() != ".pb" && path.extension() != ".tflite" &&
      !absl::StrContains("\x0a\x12\x18\x22", bytes[0])) {
    return Invalid("this is neither a .tflite file nor an ONNX model nor a frozen GraphDef");
  }
  return absl::OkStatus();
}

bool IsUnder(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

// A model must not be able to copy other files of this machine into its weights. If the model is a
// link, as in a build's sandbox, its data may be a link to the same place.
absl::StatusOr<std::string> ReadBesideModel(const fs::path& model, std::string_view location) {
  const auto outside = [&] {
    return Invalid("its data file ", Quoted(location),
                   " is not under the model's folder. Save the ",
                   "model again with its data beside it");
  };
  const fs::path relative(location);
  if (relative.has_root_path() || absl::StrContains(location, '\0') ||
      std::ranges::count(relative, fs::path("..")) > 0) {
    return outside();
  }
  std::error_code error;
  const fs::path folder = os::RealPath(fs::absolute(model, error).parent_path(), error);
  const fs::path real_folder = os::RealPath(model, error).parent_path();
  const fs::path file = os::RealPath(folder / relative, error);
  if (error) {
    return Invalid("cannot read its data file ", Quoted(location), ": ", error.message(),
                   ". Put that file beside the model");
  }
  if (!IsUnder(file, folder) && !IsUnder(file, real_folder)) return outside();
  if (!fs::is_regular_file(file, error)) {
    return Invalid("its data file ", Quoted(location), " is not a regular file");
  }
  return ReadFile(file);
}

absl::StatusOr<ImportedModel> Settled(absl::StatusOr<ImportedModel> model) {
  if (model.ok() && model->refusals.empty()) AOTC_RETURN_IF_ERROR(SettleNodeOrder(model->graph));
  return model;
}

// The fusion comes here, ahead of the other passes, so that the reference evaluator computes in
// integers too.
absl::StatusOr<ImportedModel> ReadOnnx(const std::string& path, std::string_view bytes,
                                       const ImportOptions& options, absl::crc32c_t& checksum) {
  const auto read = [&](std::string_view location) {
    absl::StatusOr<std::string> data = ReadBesideModel(path, location);
    if (data.ok()) checksum = absl::ExtendCrc32c(checksum, *data);
    return data;
  };
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, Settled(ImportOnnx(bytes, options, read)));
  if (options.fuse_qdq && model.refusals.empty()) AOTC_RETURN_IF_ERROR(FuseQdq(model.graph));
  return model;
}

absl::StatusOr<ImportedModel> Import(const std::string& path, const ImportOptions& options,
                                     absl::crc32c_t& checksum) {
  std::error_code absent;
  if (fs::exists(fs::path(path) / "saved_model.pb", absent)) return SavedModelError();
  AOTC_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  checksum = absl::ComputeCrc32c(bytes);
  if (IsTflite(bytes)) return Settled(ImportTflite(bytes, options));
  AOTC_RETURN_IF_ERROR(RefuseOtherKinds(path, bytes));
  if (options.tflite_micro_rounding && !path.ends_with(".tflite")) {
    return Invalid("tflite-micro runs only .tflite files, so leave out --rounding tflite-micro");
  }
  if (IsOnnx(path, bytes)) return ReadOnnx(path, bytes, options, checksum);
  // A GraphDef has no signature. A damaged file is best explained by the importer that it is named
  // for.
  return Settled(path.ends_with(".tflite") ? ImportTflite(bytes, options)
                                           : ImportGraphDef(bytes, options));
}

}  // namespace

absl::StatusOr<ImportedModel> ReadModel(const std::string& path, const ImportOptions& options,
                                        absl::crc32c_t& checksum) {
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, Import(path, options, checksum));
  const std::string part = absl::StrCat(options.signature, "\n", absl::StrJoin(options.inputs, ","),
                                        "\n", absl::StrJoin(options.outputs, ","));
  checksum = absl::ExtendCrc32c(checksum, absl::StripTrailingAsciiWhitespace(part));
  if (model.refusals.empty()) AOTC_RETURN_IF_ERROR(KeepPairsAsState(options, model.graph));
  return model;
}

}  // namespace aotc
