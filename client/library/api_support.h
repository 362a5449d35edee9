#pragma once

#include <absl/strings/str_cat.h>

#include "client/library/client.h"
#include "proto/valid_utf8.h"

// Helpers for the files that define the functions of shadercache.h.

struct shc_client {
  std::unique_ptr<shadercache::library::Client> self;
};

namespace shadercache::library {

// MinGW frees the memory of a thread_local before it runs its destructor, so this has none.
inline thread_local std::array<char, 4096> last_error;

inline shc_status SetLastError(shc_status status, absl::string_view message) {
  const std::string text =
      ValidUtf8({message.data(), std::min(message.size(), last_error.size() - 4)});
  last_error[text.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

inline shc_status SetNullArgumentError(const char* what) {
  return SetLastError(SHC_INVALID_ARGUMENT, absl::StrCat("the ", what, " is NULL"));
}

// Converts an error that the library itself has raised, as opposed to the daemon.
inline shc_status LibraryStatusOf(const absl::Status& status) {
  if (absl::IsFailedPrecondition(status)) return SHC_REFUSED;
  return absl::IsInvalidArgument(status) ? SHC_INVALID_ARGUMENT : StatusOf(status);
}

inline shc_status SetLastError(const absl::Status& status) {
  return SetLastError(LibraryStatusOf(status), status.message());
}

inline const shc_result* ErrorResult(const absl::Status& status) {
  auto* const result = new Result(Result::OfFailure(status));
  result->status = LibraryStatusOf(status);
  return result;
}

}  // namespace shadercache::library
