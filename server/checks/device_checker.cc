#include "server/checks/device_checker.h"

#include <absl/strings/escaping.h>

#include "base/status_macros.h"
#include "proto/entry_checks.h"
#include "server/cache/evidence.h"
#include "server/common/log.h"
#include "server/workers/run_job.h"

namespace shadercache {

absl::Status DeviceChecker::SmokeTest(const Digest& key, internal::Compiled& compiled,
                                      Worker& worker) {
  ASSIGN_OR_RETURN(internal::Compiled checked, Run(v1::CHECK_KIND_SMOKE_TEST, compiled, worker));
  cache_.local().Update(key, compiled.entry(), checked);
  compiled = std::move(checked);
  return absl::OkStatus();
}

absl::Status DeviceChecker::RunPendingChecks(const Digest& key, Worker& worker) {
  while (DueCheck(key)) {
    const std::optional<internal::Compiled> compiled = cache_.local().Load(key);
    const std::optional<v1::CheckKind> kind =
        compiled ? NextCheck(key, compiled->entry()) : std::nullopt;
    if (!kind) break;
    ASSIGN_OR_RETURN(const internal::Compiled checked, Run(*kind, *compiled, worker));
    const absl::Status stored = cache_.local().Update(key, compiled->entry(), checked).stored;
    if (stored.ok() && !NextCheck(key, checked.entry())) return absl::OkStatus();
    if (!absl::IsAborted(stored) && !absl::IsNotFound(stored)) RETURN_IF_ERROR(stored);
  }
  return Unmark(key);
}

// A revoked entry needs none. It is marked again when a request has it mended.
std::optional<v1::CheckKind> DeviceChecker::DueCheck(const Digest& key) const {
  const ResolvedEntry found = cache_.local().Peek(key);
  return cache_.policy().IsLive(found) ? NextCheck(key, found.named().entry()) : std::nullopt;
}

// It looks again under the store's lock, since the entry may have been made anew just now.
absl::Status DeviceChecker::Unmark(const Digest& key) {
  return cache_.local().store().Change([&](Transaction& transaction) {
    const absl::StatusOr<Record> record = transaction.ReadRecord(key);
    const bool is_whole =
        record.ok() && std::ranges::all_of(record->blobs, [&](const Digest& blob) {
          return transaction.HasBlob(blob);
        });
    return is_whole && DueCheck(key) ? absl::UnavailableError("the entry could not be read")
                                     : transaction.SetMark(key, Mark::kNeedsCheck, false);
  });
}

absl::StatusOr<internal::Compiled> DeviceChecker::Run(v1::CheckKind kind,
                                                      const internal::Compiled& compiled,
                                                      Worker& worker) {
  const Toolset& tools = cache_.tools();
  const DeviceInfo& device = tools.device->Await();
  ASSIGN_OR_RETURN(internal::Job job, JobFor(tools, NearestToolchain(tools, compiled.entry())));
  job.set_device(device.found_device);
  *job.mutable_check()->mutable_stored() = compiled;
  *job.mutable_check()->mutable_options() = compiled.entry().options();
  job.mutable_check()->set_kind(kind);
  ASSIGN_OR_RETURN(internal::Compiled checked,
                   RunCheck(worker, *device.setting, kind, std::move(job)));

  const v1::Check* check = FindCheck(checked.entry().report(), *device.setting, kind);
  if (check == nullptr)
    return absl::InternalError("the worker did not check it on the daemon's device");
  Report(*check, checked.entry());
  return checked;
}

void DeviceChecker::Report(const v1::Check& check, const internal::Entry& entry) {
  counters_.CountCheck(check);
  if (check.outcome() != v1::OUTCOME_DIFFERENT) return;
  const auto log = [&](LogLevel level, const char* event) {
    Log(level, event,
        {{"shader", entry.name()},
         {"project", entry.project()},
         {"input", absl::BytesToHexString(entry.input().sha256())},
         {"device", check.device().name()},
         {"reason", check.reason()}});
  };
  if (check.kind() == v1::CHECK_KIND_SMOKE_TEST)
    return log(LogLevel::kWarning, "a smoke test failed");
  if (check.kind() == v1::CHECK_KIND_COUNTEREXAMPLE_SEARCH)
    return log(LogLevel::kInfo, "caught a miscompile");
  counters_.CountFailedAudit();
  log(LogLevel::kError,
      "a proved shader differs from its reference, and is withdrawn; the prover or the driver is "
      "at fault, so please report it");
}

}  // namespace shadercache
