// For Windows, with MinGW. The narrow form of an fs::path is UTF-8.
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cwchar>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/os.h"

namespace aotc::os {
namespace {

constexpr DWORD kLongestPath = 1 << 15;

std::atomic<bool> interrupted = false;

struct Closer {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, Closer>;

std::error_code SystemError() { return {static_cast<int>(GetLastError()), std::system_category()}; }

std::string Narrow(const std::wstring& text) { return fs::path(text).string(); }
std::wstring Wide(const std::string& text) { return fs::path(text).native(); }

// Null on failure. It keeps nobody else from the file, and children inherit it.
Handle Open(const fs::path& path, DWORD access, DWORD creation) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
  const HANDLE handle =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  &inherited, creation, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

// It is in ASCII, where the drive keeps such names. MinGW's assembler cannot open a name in UTF-8.
fs::path ShortPath(const fs::path& path) {
  std::wstring text(kLongestPath, L'\0');
  text.resize(GetShortPathNameW(path.c_str(), text.data(), kLongestPath));
  return text.empty() ? path : fs::path(text);
}

// It holds every child, and theirs in turn.
HANDLE Job() {
  static const HANDLE job = CreateJobObjectW(nullptr, nullptr);
  return job;
}

// It runs on a thread of its own.
BOOL WINAPI OnInterrupt(DWORD event) {
  interrupted = true;
  if (event == CTRL_CLOSE_EVENT) Sleep(INFINITE);  // Windows ends aotc as soon as this returns.
  return TRUE;
}

// A program gets one line, and splits it. Backslashes are special only before a quote.
std::string QuotedArgument(const std::string& word) {
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace

std::vector<std::string> Initialize(int /*argc*/, char** /*argv*/) {
  _setmode(_fileno(stdout), _O_BINARY);
  _setmode(_fileno(stderr), _O_BINARY);
  SetErrorMode(SEM_NOGPFAULTERRORBOX);  // A child that crashes then waits for no click.
  static const UINT code_page = GetConsoleOutputCP();  // The console outlives aotc.
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(code_page); });

  // argv lacks the letters that the system's code page does.
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(Narrow(words[i]));
  LocalFree(words);
  return arguments;
}

std::string Environment(const char* variable) {
  const wchar_t* value = _wgetenv(Wide(variable).c_str());
  return value != nullptr ? Narrow(value) : "";
}

bool ErrorsGoToTerminal() {
  const HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(errors, &mode) &&
         SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void HoldInterrupts() { SetConsoleCtrlHandler(OnInterrupt, TRUE); }

void ReleaseInterrupts() {
  SetConsoleCtrlHandler(OnInterrupt, FALSE);
  if (interrupted) std::exit(static_cast<int>(CONTROL_C_EXIT));
}

bool Interrupted() { return interrupted; }

std::FILE* OpenToRead(const fs::path& path) { return _wfopen(path.c_str(), L"rb"); }

std::FILE* OpenToWrite(const fs::path& path) { return _wfopen(path.c_str(), L"wb"); }

// MinGW's fs::canonical follows no link.
fs::path RealPath(const fs::path& path, std::error_code& error) {
  std::wstring real(kLongestPath, L'\0');
  const Handle file = Open(path, 0, OPEN_EXISTING);
  const DWORD size = file ? GetFinalPathNameByHandleW(file.get(), real.data(), kLongestPath, 0) : 0;
  error = size == 0 ? SystemError() : std::error_code();
  real.resize(size);
  // fs::path does not know these prefixes.
  if (real.starts_with(LR"(\\?\UNC\)")) return real.replace(0, 8, LR"(\\)");
  return real.starts_with(LR"(\\?\)") ? real.substr(4) : real;
}

std::error_code CheckWritable(const fs::path& folder) {
  return Open(folder / ".", FILE_ADD_SUBDIRECTORY, OPEN_EXISTING) ? std::error_code()
                                                                  : SystemError();
}

fs::path MakeNewFolder(const fs::path& prefix, std::error_code& error) {
  for (DWORD number = GetCurrentProcessId();; ++number) {
    fs::path path = absl::StrCat(prefix.string(), number);
    if (CreateDirectoryW(path.c_str(), nullptr)) return ShortPath(path);
    if (GetLastError() == ERROR_ALREADY_EXISTS) continue;
    error = SystemError();
    return path;
  }
}

FolderLock::~FolderLock() {
  if (handle_) CloseHandle(reinterpret_cast<HANDLE>(*handle_));
}

// A folder cannot be locked, so the lock is the existence of an object that is named after it.
bool FolderLock::TryToTake(const fs::path& folder) {
  const Handle opened = Open(folder, 0, OPEN_EXISTING);
  BY_HANDLE_FILE_INFORMATION identity;
  if (!opened || !GetFileInformationByHandle(opened.get(), &identity)) return true;
  const std::wstring name =
      Wide(absl::StrCat("Global\\aotc-", identity.dwVolumeSerialNumber, "-",
                        identity.nFileIndexHigh, "-", identity.nFileIndexLow));
  SetLastError(ERROR_SUCCESS);
  Handle object(CreateMutexW(nullptr, FALSE, name.c_str()));
  if (GetLastError() == ERROR_ALREADY_EXISTS || GetLastError() == ERROR_ACCESS_DENIED) return false;
  if (object) handle_ = reinterpret_cast<intptr_t>(object.release());
  return true;
}

std::optional<fs::path> FindProgram(const std::string& program) {
  std::vector<std::string> folders = {""};
  if (!fs::path(program).has_parent_path()) {
    folders = absl::StrSplit(Environment("PATH"), ';', absl::SkipEmpty());
  }
  for (std::string& folder : folders) {
    std::erase(folder, '"');
    for (const char* suffix : {".exe", ""}) {
      fs::path file = fs::path(folder) / (program + suffix);
      std::error_code absent;
      if (fs::is_regular_file(file, absent)) return file;
    }
  }
  return std::nullopt;
}

Child Spawn(const std::vector<std::string>& command, const fs::path& output, const fs::path& errors,
            std::error_code& error) {
  // CreateProcess would look in the working directory first.
  const std::optional<fs::path> program = FindProgram(command[0]);
  if (!program) {
    error = std::make_error_code(std::errc::no_such_file_or_directory);
    return 0;
  }
  std::string words = absl::StrCat("\"", program->string(), "\"");
  for (size_t i = 1; i < command.size(); ++i) words += " " + QuotedArgument(command[i]);
  std::wstring line = Wide(words);

  const Handle streams[] = {Open("NUL", GENERIC_READ, OPEN_EXISTING),
                            Open(output, GENERIC_WRITE, CREATE_ALWAYS),
                            Open(errors, GENERIC_WRITE, CREATE_ALWAYS)};
  STARTUPINFOW startup = {.cb = sizeof startup,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = streams[0].get(),
                          .hStdOutput = streams[1].get(),
                          .hStdError = streams[2].get()};
  PROCESS_INFORMATION process;
  if (std::ranges::count(streams, nullptr, &Handle::get) > 0 ||
      !CreateProcessW(program->c_str(), line.data(), nullptr, nullptr, /*bInheritHandles=*/TRUE,
                      CREATE_SUSPENDED, nullptr, nullptr, &startup, &process)) {
    error = SystemError();
    return 0;
  }
  AssignProcessToJobObject(Job(), process.hProcess);
  ResumeThread(process.hThread);
  CloseHandle(process.hThread);
  return reinterpret_cast<Child>(process.hProcess);
}

std::optional<Exit> WaitForAny(const std::vector<Child>& children, std::error_code& error) {
  constexpr DWORD kMilliseconds = 100;  // No interrupt ends the wait.
  const DWORD count = std::min<DWORD>(children.size(), MAXIMUM_WAIT_OBJECTS);
  const DWORD index = WaitForMultipleObjects(
      count, reinterpret_cast<const HANDLE*>(children.data()), FALSE, kMilliseconds);
  if (index == WAIT_FAILED) error = SystemError();
  if (index >= count) return std::nullopt;
  const Handle process(reinterpret_cast<HANDLE>(children[index]));
  DWORD code = 1;
  GetExitCodeProcess(process.get(), &code);
  // An exception ends a process with an NTSTATUS, whose top bits say warning or error.
  if (code >> 28 == 0x8 || code >> 28 == 0xC) {
    return Exit{children[index], absl::StrCat("was killed: exception 0x", absl::Hex(code))};
  }
  return Exit{children[index],
              code == 0 ? "" : absl::StrCat("exited with ", static_cast<int>(code))};
}

void Stop(const std::vector<Child>& children) {
  TerminateJobObject(Job(), 1);
  for (const Child child : children) {
    const Handle process(reinterpret_cast<HANDLE>(child));
    WaitForSingleObject(process.get(), INFINITE);
  }
}

}  // namespace aotc::os

// Before GCC 12.3, fs::path decodes narrow text with mbrtowc, which MinGW's C library cannot set
// to UTF-8. The linker sends those calls here. `state` holds the second half of a surrogate pair.
extern "C" size_t __wrap_mbrtowc(wchar_t* to, const char* from, size_t size, mbstate_t* state) {
  if (*state != 0) {
    *to = static_cast<wchar_t>(std::exchange(*state, 0));
    return 1;
  }
  const int bytes = std::max(std::countl_one(static_cast<unsigned char>(*from)), 1);
  wchar_t units[2] = {};
  if (size < static_cast<size_t>(bytes) ||
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, from, bytes, units, 2) == 0) {
    return static_cast<size_t>(-1);
  }
  *to = units[0];
  *state = units[1];
  return units[1] != 0 ? bytes - 1 : bytes;
}
