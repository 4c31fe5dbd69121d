// The commands and flags of aotc.
#ifndef AOTC_COMPILER_DRIVER_COMMAND_LINE_H_
#define AOTC_COMPILER_DRIVER_COMMAND_LINE_H_

#include <string>
#include <vector>

namespace aotc {

// `arguments` leaves out the program's name. Returns the exit code: 0 for success, 1 for a model
// that cannot be compiled or a failed check, and 2 for a wrong call.
int RunCommandLine(std::vector<std::string> arguments);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_COMMAND_LINE_H_
