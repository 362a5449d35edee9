#pragma once

#include <memory>

namespace shadercache {

/// An object of a C library, with the function that frees it.
template <typename Type>
using Owned = std::unique_ptr<Type, void (*)(Type*)>;

}  // namespace shadercache
