#include "client/library/tiers.h"

#include <algorithm>

#include "client/library/local_sync.h"
#include "client/library/stand_in.h"
#include "client/net/log.h"
#include "proto/identity/request_id.h"

namespace shadercache::library {
namespace {

// Returns false if the pack lacks it or is damaged, so that the next tier is asked.
bool Read(const std::shared_ptr<const pack::Reader>& pack, std::optional<uint32_t> entry,
          Result& result) {
  std::string buffer;
  const std::optional<std::string_view> shader = entry ? pack->Read(*entry, buffer) : std::nullopt;
  if (entry && !shader)
    Log(LogLevel::kWarning, "a shader in a pack is damaged, and is passed over");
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

std::unique_ptr<Operation> Tiers::StartFetch(ChannelSet& channels, const Profile& profile,
                                             std::span<const RequestedShader> sources,
                                             const CallLimits& limits, OnResult on_result,
                                             BatchExchange::OnMiss on_miss) const {
  auto take = [this, &profile, sources, deadline = limits.deadline,
               on_result = std::move(on_result)](size_t index,
                                                 absl::StatusOr<ServedShader> served) {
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
                    result.Encode(), {served->epoch, served->invalidation_head}, deadline) ||
         local->IsPast({served->epoch, served->invalidation_head}));
    on_result(index, std::move(result), kept);
  };
  return std::make_unique<BatchExchange>(channels, profile.settings, limits, sources,
                                         std::move(take), std::move(on_miss));
}

void Tiers::Fetch(const Profile& profile, std::span<const RequestedShader> sources,
                  const CallLimits& limits, OnResult on_result) const {
  const Connection::Lease channels = daemon->Borrow();
  StartFetch(*channels, profile, sources, limits, std::move(on_result))->Run(*channels);
}

absl::Status Tiers::Sync(Deadline deadline) const {
  if (local == nullptr) return absl::OkStatus();
  const Connection::Lease channels = daemon->Borrow();
  LocalSync sync(*local, *channels, deadline);
  sync.Run(*channels);
  return sync.status();
}

shc_stand_in StandInOf(const Profile& profile, const RequestedShader& source) {
  if (!source.bytes) return SHC_STAND_IN_UNKNOWN;
  return MayStandIn(*source.bytes, profile.settings.options) ? SHC_STAND_IN_YES : SHC_STAND_IN_NO;
}

}  // namespace shadercache::library
