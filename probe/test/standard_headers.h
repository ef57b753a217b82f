// The sanitizers' builds compile these once, in place of once for each file. The shipped build does not, so it still
// finds an #include that is missing.
#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
