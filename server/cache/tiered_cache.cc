#include "server/cache/tiered_cache.h"

namespace shadercache {

std::optional<Answer> TieredCache::Lookup(ShaderRequest& request) const {
  // Memory first under every key, so that no hit there pays for a miss in the store.
  ResolvedEntry found = Find(request, EntryCache::Reach::kMemory);
  const Tier tier = found ? Tier::kMemory : Tier::kDisk;
  if (!found) found = Find(request);
  const Decision decision = policy_.Decide(found, request.policy);
  if (!decision.is_final()) return std::nullopt;

  local_.Touch(found, request.requester);
  if (GoesToNewerToolchain(request, found)) return Lookup(request = request.ForNewerToolchain());
  Answer answer = Answer::From(std::move(found), decision, request.policy);
  answer.hit_in = tier;
  return answer;
}

ResolvedEntry TieredCache::Find(const ShaderRequest& request, EntryCache::Reach reach) const {
  for (const std::string& front_end : tools_.front_end_fingerprints) {
    if (ResolvedEntry found = local_.Find(request.KeyWith(front_end), reach); found || found.alias)
      return found;
  }
  return {};
}

ResolvedEntry TieredCache::Peek(const ShaderRequest& request) const {
  for (const std::string& front_end : tools_.front_end_fingerprints) {
    if (ResolvedEntry found = local_.Peek(request.KeyWith(front_end)); found || found.alias)
      return found;
  }
  return {};
}

ResolvedEntry TieredCache::Fetch(const ShaderRequest& request, Fetching how) const {
  const auto download = [&](const Digest& base_key) {
    std::optional<internal::Compiled> compiled = remote_.Get(base_key);
    // The remote cache has left out what the fleet has purged, so only bans are left to judge.
    if (compiled) compiled->mutable_entry()->set_stored_after(UINT64_MAX);
    return compiled;
  };
  const auto keep = [&](internal::Compiled& compiled) {
    const Digest key = KeyOf(compiled.entry());
    if (how == Fetching::kOnlyToLook)
      return std::make_shared<const ReadyEntry>(key, compiled.entry());
    return local_.Put(key, compiled, "", request.requester, Origin::kFleet).entry;
  };
  const auto answers = [&](const ResolvedEntry& found) {
    return policy_.Decide(found, request.policy).is_final();
  };

  std::optional<internal::Compiled> alias;
  std::optional<internal::Compiled> target = download(request.key);
  if (!target ||
      std::ranges::count(tools_.front_end_fingerprints, target->entry().front_end()) == 0)
    return {};
  if (IsAlias(target->entry())) alias = std::exchange(target, std::nullopt);

  const Digest target_key = alias ? TargetOf(alias->entry()) : KeyOf(target->entry());
  ResolvedEntry found = local_.Find(target_key);
  if (alias && !answers(found)) target = download(target_key);
  // One that lacks the proof or the check that was asked for still spares the optimiser.
  if (target && (!policy_.IsLive(found) ||
                 answers({std::make_shared<const ReadyEntry>(target_key, target->entry())}))) {
    found = {keep(*target)};
  } else if (!alias || !policy_.IsLive(found)) {
    return {};
  }
  if (alias) found.alias = keep(*alias);
  return found;
}

std::shared_ptr<const std::string> TieredCache::FindInput(const Digest& digest) const {
  std::shared_ptr<const std::string> input = local_.FindBlob(digest);
  return input != nullptr ? input : remote_.GetInput(digest);
}

}  // namespace shadercache
