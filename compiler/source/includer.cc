#include "compiler/source/includer.h"

#include <algorithm>
#include <cstring>

#include "proto/source/directives.h"

namespace shadercache::source {
namespace {

constexpr size_t kMaxDepth = 100;

}  // namespace

Includer::IncludeResult* Includer::includeLocal(const char* header, const char* from,
                                                size_t depth) {
  return Include('"' + std::string(header) + '"', from, depth);
}

// glslang also asks here for what `includeLocal` lacked, and reports only this answer.
Includer::IncludeResult* Includer::includeSystem(const char* header, const char* from,
                                                 size_t depth) {
  if (IncludeResult* found = Include('<' + std::string(header) + '>', from, depth)) return found;
  const char* why = too_deep_ ? "includes are nested over 100 deep; is a guard missing?"
                              : "no such file; name its folder with -I";
  return new IncludeResult("", why, std::strlen(why), nullptr);
}

Includer::IncludeResult* Includer::Include(const std::string& operand, const char* from,
                                           size_t depth) {
  too_deep_ = too_deep_ || depth > kMaxDepth;
  const auto includer = std::ranges::find(bundle_.files, from, &File::name);
  if (includer == bundle_.files.end() || !includer->includes.contains(operand) || too_deep_)
    return nullptr;
  const size_t index = includer->includes.at(operand);
  const File& file = bundle_.files[index];
  const bool is_spent = !seen_.insert(file.same_as.value_or(index)).second &&
                        ScanDirectives(file.text).has_pragma_once;
  return new IncludeResult(file.name, file.text.data(), is_spent ? 0 : file.text.size(), nullptr);
}

}  // namespace shadercache::source
