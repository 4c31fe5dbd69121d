// All that aotc needs from its operating system and standard C++ lacks. Text is UTF-8 everywhere.
#ifndef AOTC_COMPILER_DRIVER_IO_OS_H_
#define AOTC_COMPILER_DRIVER_IO_OS_H_

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace aotc::os {

// Call it first in main. Gives the arguments after the program's name.
std::vector<std::string> Initialize(int argc, char** argv);

std::string Environment(const char* variable);  // Empty if it is not set.

bool ErrorsGoToTerminal();  // To one that obeys ANSI's escape sequences.

// While they are held, requests to end aotc only make Interrupted true. Release then obeys them.
void HoldInterrupts();
void ReleaseInterrupts();
bool Interrupted();

// In binary mode. A failure is in errno.
std::FILE* OpenToRead(const std::filesystem::path& path);
std::FILE* OpenToWrite(const std::filesystem::path& path);

// With every link followed.
std::filesystem::path RealPath(const std::filesystem::path& path, std::error_code& error);

std::error_code CheckWritable(const std::filesystem::path& folder);

// Its path is `prefix` and a few more letters.
std::filesystem::path MakeNewFolder(const std::filesystem::path& prefix, std::error_code& error);

// Keeps other processes of aotc out of a folder, until it is destroyed or this process dies.
class FolderLock {
 public:
  FolderLock() = default;
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // False only if another has it. A folder that is absent or cannot be locked needs no lock.
  bool TryToTake(const std::filesystem::path& folder);

 private:
  std::optional<intptr_t> handle_;
};

// `program` is an executable's path, or names one on $PATH.
std::optional<std::filesystem::path> FindProgram(const std::string& program);

using Child = intptr_t;

// With no input, and its two streams in these files.
Child Spawn(const std::vector<std::string>& command, const std::filesystem::path& output,
            const std::filesystem::path& errors, std::error_code& error);

struct Exit {
  Child child;
  std::string failure;  // Such as "exited with 1". Empty for success.
};

// May give nothing, as it does after an interrupt.
std::optional<Exit> WaitForAny(const std::vector<Child>& children, std::error_code& error);

// Ends them, and waits until they have gone. They must be all the children that still run.
void Stop(const std::vector<Child>& children);

}  // namespace aotc::os

#endif  // AOTC_COMPILER_DRIVER_IO_OS_H_
