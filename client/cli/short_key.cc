#include "client/cli/short_key.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/status_macros.h"

namespace shadercache::cli {

absl::StatusOr<Digest> KeyStartingWith(const AdminClient& client, std::string digits) {
  constexpr uint64_t kMostRows = 100;
  absl::AsciiStrToLower(&digits);
  v1::ListRequest request;
  request.set_text(digits);
  request.set_limit(kMostRows);
  std::vector<Digest> keys;
  RETURN_IF_ERROR(client.List(request, [&](const v1::ListPage& page) {
    for (const v1::ListRow& row : page.rows()) {
      const std::optional<Digest> key = Digest::FromHex(row.key());
      if (key && row.key().starts_with(digits)) keys.push_back(*key);
    }
  }));
  if (keys.size() == 1) return keys.front();
  return absl::NotFoundError(
      keys.empty() ? absl::StrCat("no stored shader's key starts with ", digits)
                   : absl::StrCat("several keys start with ", digits, "; give more digits"));
}

}  // namespace shadercache::cli
