#include "compiler/driver/io/model_file.h"

#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/import/graphdef/importer.h"
#include "compiler/import/tflite/tflite_importer.h"
#include "compiler/ir/status.h"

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
      return Invalid(
          "this is a PyTorch zip archive. Convert the model to .tflite with ai-edge-torch.");
    }
    return Invalid("this is a zip archive. Unpack it and pass the .tflite or .pb file inside.");
  }
  if (bytes.starts_with("\x1f\x8b")) return Invalid("this is a gzip file. Unpack it first.");
  if (bytes.starts_with("\x89HDF")) return Invalid("this is an HDF5 (Keras) file. ", kFromKeras);
  if (bytes.starts_with("\x93NUMPY")) return Invalid("this is a NumPy array, not a model");

  // Both open with a version in field 1, where a GraphDef has a node. A SavedModel's is 1; ONNX
  // models have had 3 or more since its first release.
  if (bytes.starts_with("\x08\x01\x12")) return SavedModelError();
  if (path.extension() == ".onnx" ||
      (bytes.size() > 2 && bytes[0] == 0x08 && bytes[1] >= 3 && bytes[1] < 32 &&
       absl::StrContains("\x12\x1a\x22\x28\x32\x3a\x42", bytes[2]))) {
    return Invalid("this is an ONNX model. Convert it to .tflite, for example with onnx2tf.");
  }
  if (text.starts_with("node {")) {
    return Invalid("this is a GraphDef in text form. Save it with as_text=False.");
  }
  // A GraphDef opens with the tag of its nodes, library or version.
  if (path.extension() != ".pb" && path.extension() != ".tflite" &&
      !absl::StrContains("\x0a\x12\x18\x22", bytes[0])) {
    return Invalid("this is neither a .tflite file nor a frozen GraphDef");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ImportedModel> ReadModel(const std::string& path, const ImportOptions& options) {
  std::error_code absent;
  if (fs::exists(fs::path(path) / "saved_model.pb", absent)) return SavedModelError();
  AOTC_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  if (IsTflite(bytes)) return ImportTflite(bytes, options);
  AOTC_RETURN_IF_ERROR(RefuseOtherKinds(path, bytes));
  // A GraphDef has no signature. A damaged file is best explained by the importer that it is named
  // for.
  return path.ends_with(".tflite") ? ImportTflite(bytes, options) : ImportGraphDef(bytes, options);
}

}  // namespace aotc
