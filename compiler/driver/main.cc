#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "compiler/driver/command_line.h"

int main(int argc, char** argv) {
  // `bazel run` starts in a folder of its own, but relative paths should mean the caller's.
  const char* caller = std::getenv("BUILD_WORKING_DIRECTORY");
  if (caller != nullptr && *caller != '\0' && chdir(caller) != 0) {
    std::perror("aotc: error: cannot enter $BUILD_WORKING_DIRECTORY");
    return 1;
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails a write, as a full disk does.
  return aotc::RunCommandLine({argv + 1, argv + argc});
}
