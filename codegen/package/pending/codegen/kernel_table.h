#include <string>
#include <vector>
namespace aotc { std::vector<std::string> AllXnnpackSourcePaths(); }
