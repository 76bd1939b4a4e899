// What most files take from the standard library; see PrecompiledHeaders.cmake. The linter goes
// without it, and so finds code that would not compile without it.
#ifndef __clang_analyzer__

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#endif
