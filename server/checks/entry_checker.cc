#include "server/checks/entry_checker.h"

#include <absl/strings/escaping.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/entry_checks.h"
#include "server/cache/source_entry.h"
#include "server/common/log.h"
#include "server/workers/run_job.h"

namespace shadercache {
namespace {

// Whether what a device finds for one holds for the other.
bool HaveSameModules(const internal::Entry& one, const internal::Entry& other) {
  return one.reference().digest().sha256() == other.reference().digest().sha256() &&
         one.candidate().digest().sha256() == other.candidate().digest().sha256() &&
         one.report().proof().outcome() == other.report().proof().outcome() &&
         one.fault().not_proved() == other.fault().not_proved();
}

}  // namespace

absl::Status EntryChecker::SmokeTest(const Digest& key, internal::Compiled& compiled,
                                     Worker& worker) {
  const auto plan = [this](const Digest& /*key*/, const internal::Entry& entry) {
    return LacksSmokeTestOn(entry, *tools_.device->Await().setting)
               ? std::optional(v1::CHECK_KIND_SMOKE_TEST)
               : std::nullopt;
  };
  return CheckOnce(key, compiled, plan, worker).run;
}

absl::Status EntryChecker::Finish(const Digest& key, Worker& worker) {
  for (;;) {
    std::optional<internal::Compiled> compiled = cache_.FindWhole(key);
    if (!compiled || !NextCheck(key, compiled->entry())) return Unflag(key);
    const auto [run, stored] = CheckOnce(key, *compiled, NextCheck, worker);
    RETURN_IF_ERROR(run);
    if (stored.ok() && !NextCheck(key, compiled->entry())) return absl::OkStatus();
    if (!absl::IsAborted(stored) && !absl::IsNotFound(stored)) RETURN_IF_ERROR(stored);
  }
}

// An entry that is damaged or banned gets a new flag when it is made again, which may be just now.
absl::Status EntryChecker::Unflag(const Digest& key) {
  return cache_.store().Change([&](Ledger& ledger) {
    const std::optional<internal::Entry> entry = cache_.Peek(key);
    const auto is_there = [&](const internal::Variant& variant) {
      return !variant.has_digest() || ledger.HasBlob(NameOf(variant.digest()));
    };
    const bool has_work = entry && NextCheck(key, *entry) && is_there(entry->reference()) &&
                          is_there(entry->candidate());
    return has_work ? absl::UnavailableError("the entry could not be read")
                    : ledger.SetFlag(key, false);
  });
}

// Many sources can become the same SPIR-V, so the check is made for that one's entry, and each
// source takes its result from there.
EntryChecker::Result EntryChecker::CheckOnce(const Digest& key, internal::Compiled& compiled,
                                             const Plan& plan, Worker& worker) {
  const internal::Entry before = compiled.entry();
  const std::optional<v1::CheckKind> kind = plan(key, before);
  if (!kind) return {};
  const std::optional<Digest> original_key = Digest::FromBytes(before.target().key());
  std::optional<internal::Compiled> original =
      original_key ? cache_.FindWhole(*original_key) : std::nullopt;
  if (original && HaveSameModules(before, original->entry())) {
    if (Result result = CheckOnce(*original_key, *original, plan, worker); !result.run.ok())
      return result;
    compiled = CopyForSource(before, *std::move(original));
  } else if (absl::Status run = Run(*kind, compiled, worker); !run.ok()) {
    return {std::move(run)};
  }
  return {.stored = cache_.Amend(key, before, compiled)};
}

absl::Status EntryChecker::Run(v1::CheckKind kind, internal::Compiled& compiled, Worker& worker) {
  const DeviceInfo& device = tools_.device->Await();
  ASSIGN_OR_RETURN(internal::Job job, JobFor(tools_, NearestToolchain(tools_, compiled.entry())));
  job.set_device(device.found_device);
  internal::CheckJob& asked = *job.mutable_check();
  *asked.mutable_stored() = compiled;
  *asked.mutable_options() = compiled.entry().options();
  asked.set_kind(kind);
  ASSIGN_OR_RETURN(internal::Compiled checked,
                   RunCheck(worker, *device.setting, kind, std::move(job)));
  const v1::Check* check = FindCheck(checked.entry().report(), *device.setting, kind);
  if (check == nullptr)
    return absl::InternalError("the worker did not check it on the daemon's device");
  Report(*check, checked.entry());
  compiled = std::move(checked);
  return absl::OkStatus();
}

void EntryChecker::Report(const v1::Check& check, const internal::Entry& entry) {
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
