// mutate FORMAT TIMES FOLDER: compiles each file in the folder, and then TIMES mutations of it.
// Prints a line for each: the file, the mutation's seed and the outcome.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>

#include "tests/robustness/mutation.h"
#include "tests/robustness/readers.h"

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: mutate FORMAT TIMES FOLDER\n";
    return 2;
  }
  const std::string_view format = argv[1];
  const int times = std::stoi(argv[2]);
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(argv[3])) {
    std::ifstream file(path, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    for (int i = 0; i <= times; ++i) {
      const auto seed = static_cast<uint32_t>(bytes.size() * 1000 + i);
      std::cout << path.filename().string() << " " << i << " " << std::flush;  // It may crash.
      const absl::Status status =
          aotc::ReadAndCompile(format, i == 0 ? bytes : aotc::Mutate(format, bytes, seed));
      std::cout << (status.ok() ? "accepted" : "refused") << "\n";
    }
  }
}
