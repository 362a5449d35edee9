#include "server/cache/invalidation_log.h"

#include <absl/strings/numbers.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

constexpr char kTrimmed[] = "log/trimmed";
constexpr size_t kLinesAtOnce = 4096;
// A line takes about 150 bytes, so those that are kept take 2% of the cap.
constexpr uint64_t kLiveBytesPerLineKept = 6000;

absl::StatusOr<uint64_t> TrimmedThrough(const Ledger& ledger) {
  ASSIGN_OR_RETURN(const std::string note, ledger.ReadNote(kTrimmed));
  uint64_t number = 0;
  if (note.empty() || absl::SimpleAtoi(note, &number)) return number;
  return absl::DataLossError("the log is damaged");
}

}  // namespace

absl::StatusOr<v1::ListInvalidationsResponse> ReadInvalidations(const Store& store,
                                                                uint64_t after) {
  ASSIGN_OR_RETURN(const Ledger::Lines lines, store.view().ReadLog(after, kLinesAtOnce));
  v1::ListInvalidationsResponse page;
  for (const auto& [number, line] : lines) {
    v1::Invalidation& invalidation = *page.add_invalidations();
    if (!invalidation.ParseFromString(line)) return absl::DataLossError("the log is damaged");
    invalidation.set_number(number);
  }
  // After the lines, so that it covers any that went meanwhile.
  ASSIGN_OR_RETURN(const uint64_t trimmed, TrimmedThrough(store.view()));
  page.set_trimmed_through(trimmed);
  return page;
}

absl::Status TrimInvalidations(Store& store) {
  const uint64_t head = store.log_head();
  const uint64_t last = head - std::min(head, store.LiveBytesAllowed() / kLiveBytesPerLineKept);
  for (;;) {
    ASSIGN_OR_RETURN(const uint64_t trimmed, TrimmedThrough(store.view()));
    if (trimmed >= last) return absl::OkStatus();
    RETURN_IF_ERROR(store.Change([&](Ledger& ledger) -> absl::Status {
      const uint64_t through = std::min(last, trimmed + kLinesAtOnce);
      ASSIGN_OR_RETURN(const Ledger::Lines lines, ledger.ReadLog(trimmed, through - trimmed));
      for (v1::Invalidation invalidation; const auto& [number, line] : lines) {
        if (number <= through && invalidation.ParseFromString(line) && invalidation.swept())
          ledger.EraseFromLog(number);
      }
      return ledger.SetNote(kTrimmed, std::to_string(through));
    }));
  }
}

}  // namespace shadercache
