#include "client/library/tiers.h"

#include <algorithm>
#include <map>

#include "client/library/stand_in.h"
#include "client/rpc/cache_calls.h"
#include "proto/conversions.h"
#include "proto/identity/request_id.h"

namespace shadercache::library {
namespace {

// Returns false if the pack lacks it or is damaged, so that the next tier is asked.
bool Read(const std::shared_ptr<const pack::Reader>& pack, std::optional<uint32_t> entry,
          Result& result) {
  std::string buffer;
  const std::optional<std::string_view> shader = entry ? pack->Read(*entry, buffer) : std::nullopt;
  if (!shader) return false;
  if (pack->compressed()) {
    result = Result::OfBytes(std::move(buffer), SHC_ORIGIN_PACK);
    return true;
  }
  result.data = shader->data();
  result.size = shader->size();
  result.origin = SHC_ORIGIN_PACK;
  result.owner = pack;
  return true;
}

bool IsBehind(local::Cache& cache, const ServedShader& served) {
  const std::optional<local::LogPosition> position = cache.Position();
  return position && position->epoch == served.epoch && position->number > served.invalidation_head;
}

local::Withdrawn WithdrawnBy(const v1::ListInvalidationsResponse& log, uint64_t after) {
  local::Withdrawn withdrawn{.all = after < log.trimmed_through()};
  // Digests are grouped by size, so that few shaders need hashing.
  std::map<uint64_t, absl::flat_hash_set<Digest>> wrong;
  for (const v1::Invalidation& invalidation : log.invalidations()) {
    withdrawn.request_ids.insert(Digest::Trusted(invalidation.request_id()));
    withdrawn.daemon_keys.insert(Digest::Trusted(invalidation.key()));
    for (const v1::Digest* artifact : {&invalidation.wrong(), &invalidation.unproved()}) {
      if (artifact->size_bytes() > 0) wrong[artifact->size_bytes()].insert(NameOf(*artifact));
    }
  }
  if (wrong.empty()) return withdrawn;
  withdrawn.by_value = [wrong = std::move(wrong)](std::string_view value) {
    const std::string_view code = Result::CodeIn(value);
    const auto alike = wrong.find(code.size());
    return alike != wrong.end() && alike->second.contains(Digest::Of(code));
  };
  return withdrawn;
}

}  // namespace

bool Tiers::FindByName(std::string_view name, Result& result) const {
  return std::ranges::any_of(
      packs, [&](const auto& pack) { return Read(pack, pack->FindByName(name), result); });
}

bool Tiers::FindLocally(const Profile& profile, const Digest& input, Result& result) const {
  if (!packs.empty() && profile.can_use_packs()) {
    const Digest id = RequestId(input, profile.encoded_options);
    for (const auto& pack : packs) {
      if (Read(pack, pack->FindById(id.view()), result)) return true;
    }
  }
  if (local == nullptr) return false;
  std::optional<local::Cache::Hit> hit = local->Find({input, profile.digest});
  return hit && result.Decode(*std::move(hit));
}

void Tiers::Fetch(const Profile& profile, std::span<const ShaderRequest> sources,
                  const CallLimits& limits, const OnResult& on_result,
                  std::function<void(size_t)> on_miss) const {
  const auto take = [&](size_t index, absl::StatusOr<ServedShader> served) {
    if (!served.ok()) {
      Result failure = Result::OfFailure(served.status());
      failure.stand_in = StandInOf(profile, sources[index]);
      return on_result(index, std::move(failure), false);
    }
    Result result = Result::OfShader(std::move(served->shader),
                                     served->hit ? SHC_ORIGIN_DAEMON : SHC_ORIGIN_COMPILED);
    const Digest& input = sources[index].digest;
    // The daemon tells nobody when it finds a better answer than a provisional one.
    const bool kept =
        local != nullptr && (result.flags & SHC_RESULT_PROVISIONAL) == 0 &&
        (local->Put({{input, profile.digest},
                     RequestId(input, profile.encoded_options),
                     FromC(result.key)},
                    result.Encode(), {served->epoch, served->invalidation_head}, limits.deadline) ||
         IsBehind(*local, *served));
    on_result(index, std::move(result), kept);
  };
  BatchExchange{*daemon, profile.settings, limits, std::move(on_miss)}.Run(sources, take);
}

absl::Status Tiers::Sync(const CallLimits& limits) const {
  const std::optional<local::LogPosition> from =
      local == nullptr ? std::nullopt : local->Position();
  if (!from) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::ListInvalidationsResponse log,
                   ListInvalidations(*daemon, from->number, limits));
  local->ApplyLog(*from, {log.epoch(), log.invalidation_head()}, WithdrawnBy(log, from->number));
  return ReportHits(*daemon, local->TakeHits(), limits);
}

shc_stand_in StandInOf(const Profile& profile, const ShaderRequest& source) {
  if (!source.bytes) return SHC_STAND_IN_UNKNOWN;
  return MayStandIn(*source.bytes, profile.settings.options) ? SHC_STAND_IN_YES : SHC_STAND_IN_NO;
}

}  // namespace shadercache::library
