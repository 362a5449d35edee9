#pragma once

#include <functional>
#include <string>

namespace shadercache::testing {

/// Throws if `condition` has not come to hold after a long while.
void Await(const std::string& what, const std::function<bool()>& condition);

}  // namespace shadercache::testing
