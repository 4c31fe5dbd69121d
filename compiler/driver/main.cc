#include <iostream>
#include <utility>

#include "compiler/driver/command_line.h"
#include "compiler/driver/io/os.h"

int main(int argc, char** argv) {
  std::vector<std::string> arguments = aotc::os::Initialize(argc, argv);
  // `bazel run` starts in a folder of its own, but relative paths should mean the caller's.
  const std::string caller = aotc::os::Environment("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (!caller.empty()) std::filesystem::current_path(caller, error);
  if (error) {
    std::cerr << "aotc: error: cannot enter $BUILD_WORKING_DIRECTORY: " << error.message() << "\n";
    return 1;
  }
  return aotc::RunCommandLine(std::move(arguments));
}
