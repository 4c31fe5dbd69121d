#include "codegen/tuning.h"

#include "gtest/gtest.h"

namespace aotc {
namespace {

absl::StatusOr<Tuning> Parse(std::string_view text) {
  return ParseTuning(text, "m.tuning", *FindTarget("x86-64-avx2"));
}

void ExpectError(std::string_view text, std::string_view part) {
  const absl::Status status = Parse(text).status();
  EXPECT_NE(status.message().find(part), std::string_view::npos) << status;
}

// Users have files like this one, so the text must never be edited to suit the code.
constexpr std::string_view kVersionOne =
    "aotc-tuning 1\n"
    "target x86-64-avx2\n"
    "f32:1x32x32x16:1x32x32x16:window3x3 winograd_f32_4x4\n"
    "i8:1x8x8x64:1x8x8x64:add gemm_i8_6x16_add\n";

Tuning VersionOne() {
  return {{"f32:1x32x32x16:1x32x32x16:window3x3", "winograd_f32_4x4"},
          {"i8:1x8x8x64:1x8x8x64:add", "gemm_i8_6x16_add"}};
}

TEST(Tuning, ReadsAndWritesVersionOne) {
  EXPECT_EQ(Parse(kVersionOne).value(), VersionOne());
  EXPECT_EQ(FormatTuning(VersionOne(), *FindTarget("x86-64-avx2")), kVersionOne);
}

TEST(Tuning, ReadsWhatAnEditorSaved) {
  EXPECT_EQ(Parse("\xEF\xBB\xBF# Board 2\r\naotc-tuning 1\r\n\r\n  target\tx86-64-avx2 \r\n"
                  "i8:1x8x8x64:1x8x8x64:add   gemm_i8_6x16_add # 3% faster\r\n"
                  "f32:1x32x32x16:1x32x32x16:window3x3 winograd_f32_4x4")
                .value(),
            VersionOne());
}

TEST(Tuning, NamesTheLineAndTheCause) {
  ExpectError("", "ends before it names a target");
  ExpectError("<html>", "line 1: expected \"aotc-tuning 1\"");
  ExpectError("aotc-tuning 2\n", "Use a newer aotc");
  ExpectError("aotc-tuning 1\ntarget aarch64\n", "line 2: it was tuned for \"aarch64\"");
  ExpectError("aotc-tuning 1\ntarget x86-64-avx2\nf32:1", "line 3: expected a shape and a kernel");
  ExpectError("aotc-tuning 1\ntarget x86-64-avx2\nf32:1 a\nf32:1 b\n", "line 4: an earlier line");
}

}  // namespace
}  // namespace aotc
