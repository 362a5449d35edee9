#pragma once

#include <utility>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

/// Returns the status of `expression` from the enclosing function unless it is OK.
#define RETURN_IF_ERROR(expression)                             \
  do {                                                          \
    if (::absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                           \
    }                                                           \
  } while (false)

/// Moves the value of an `absl::StatusOr` into `target`, or returns its status.
#define ASSIGN_OR_RETURN(target, ...) \
  SHADERCACHE_ASSIGN(SHADERCACHE_JOIN(status_or_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SHADERCACHE_ASSIGN(holder, target, ...) \
  auto holder = (__VA_ARGS__);                  \
  if (!holder.ok()) return holder.status();     \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)
#define SHADERCACHE_JOIN(a, b) SHADERCACHE_PASTE(a, b)
#define SHADERCACHE_PASTE(a, b) a##b
