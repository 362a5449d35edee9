#include "server/admin/purge_everywhere.h"

#include "base/status_macros.h"
#include "server/common/log.h"

namespace shadercache {
namespace {

bool IsVerdictName(const std::string& name) {
  for (int verdict = v1::VERDICT_VERIFIED; verdict <= v1::Verdict_MAX; ++verdict) {
    if (name == Name(static_cast<v1::Verdict>(verdict))) return true;
  }
  return name == "refused";
}

absl::Status CheckPurgeRequest(const Grant& grant, const v1::PurgeRequest& request) {
  if (request.force()) RETURN_IF_ERROR(grant.RequireAllProjects());
  // The project is not filled in, since naming one also lets its own pins give way.
  if (!request.has_project() && !grant.projects.empty())
    return absl::PermissionDeniedError(grant.name + " is limited to some projects; name one");
  RETURN_IF_ERROR(grant.RequireProject(request.project()));

  if (HaveUnknownFields(request))
    return absl::UnimplementedError(
        "the purge has a filter that the daemon does not know; upgrade that");
  const bool has_filter = !request.keys().empty() || request.has_project() ||
                          !request.toolchain().empty() || !request.verdicts().empty() ||
                          request.older_than_seconds() > 0;
  if (!has_filter && !request.all())
    return absl::InvalidArgumentError("a purge needs a filter, or else \"all\"");
  if (!std::ranges::all_of(request.verdicts(), IsVerdictName))
    return absl::InvalidArgumentError(
        "a verdict is verified, fallback, inconclusive, unsupported, skipped or refused");
  if (static_cast<size_t>(request.keys_size()) > kMaxBatchItems ||
      !std::ranges::all_of(request.keys(),
                           [](const std::string& key) { return key.size() == Digest::kSize; }))
    return absl::InvalidArgumentError("a purge takes at most 1024 keys, of 32 bytes");
  return absl::OkStatus();
}

// Looks for the key wherever the daemon or its fleet may know of it. A source takes its SPIR-V
// along, or it would be served the same entry again.
void ResolveKey(const TieredCache& cache, const Digest& key, internal::PurgeRule& rule) {
  const ResolvedEntry in_memory = cache.local().Find(key, EntryCache::Reach::kMemory);
  std::optional<internal::Entry> entry =
      in_memory || in_memory.alias ? in_memory.named().entry() : cache.local().Read(key);
  const v1::PurgeRequest& request = rule.request();
  const bool is_local = entry.has_value();
  if (!is_local) entry = cache.remote().Peek(key);
  if (!is_local && entry && (!request.has_project() || entry->project() == request.project()) &&
      MatchesPurge(rule, key, *entry, IsAlias(*entry) ? nullptr : &*entry, /*by_one_clock=*/false))
    *rule.add_invalidations() = InvalidationOf(key, *entry);
  const std::optional<Digest> target =
      entry ? Digest::FromBytes(entry->target().key())
            : cache.local().RemovalOf(key).value_or(EntryCache::Removal()).target;
  if (!target || std::ranges::count(rule.request().keys(), target->bytes()) > 0) return;
  rule.mutable_request()->add_keys(target->bytes());
  ResolveKey(cache, *target, rule);
}

}  // namespace

absl::StatusOr<v1::PurgeCounts> PurgeEverywhere(const Grant& grant, const TieredCache& cache,
                                                v1::PurgeRequest request,
                                                const PurgeProgress& progress) {
  RETURN_IF_ERROR(CheckPurgeRequest(grant, request));
  ASSIGN_OR_RETURN(const ToolchainChoice toolchain,
                   ChooseToolchain(cache.tools(), request.toolchain()));
  if (!request.toolchain().empty()) request.set_toolchain(toolchain.fingerprint.hex());
  // So that it knows of the latest pins.
  cache.remote().Sync();

  internal::PurgeRule rule;
  *rule.mutable_request() = request;
  rule.set_asked_at(UnixSeconds());
  rule.set_store(cache.local().data().identity());
  for (const std::string& key : request.keys()) ResolveKey(cache, Digest::Trusted(key), rule);

  ASSIGN_OR_RETURN(v1::PurgeCounts counts, ApplyPurge(cache.local(), rule, progress));
  // Nobody named a source's SPIR-V, so nobody needs to hear that it was forgotten.
  auto& unknown = *counts.mutable_unknown_keys();
  unknown.erase(std::remove_if(unknown.begin(), unknown.end(),
                               [&](const std::string& key) {
                                 return std::ranges::count(request.keys(), key) == 0;
                               }),
                unknown.end());
  if (!request.dry_run()) LogInfo("purged", {{"by", grant.name}, {"entries", counts.purged()}});
  RETURN_IF_ERROR(cache.remote().Purge(rule, counts, [&] { return progress(counts); }));
  return counts;
}

}  // namespace shadercache
