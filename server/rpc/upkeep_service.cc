#include "server/rpc/upkeep_service.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "server/cache/pins.h"
#include "server/cache/purge.h"
#include "server/common/log.h"
#include "server/rpc/guard.h"

namespace shadercache {
namespace {

using Writer = grpc::ServerWriter<v1::PurgeCounts>;

// Once it is announced it holds everywhere. Deleting from the bucket only frees the room.
absl::Status PurgeFleet(Core& core, internal::PurgeRule rule, v1::PurgeCounts& counts,
                        Writer& writer) {
  Fleet& fleet = *core.fleet;
  internal::Directive directive;
  *directive.mutable_purge() = rule;
  *rule.mutable_position() = fleet.log.place();
  rule.mutable_position()->set_number(rule.position().number() + 1);
  if (!rule.request().dry_run()) {
    RETURN_IF_ERROR(core.cache->store().Change(
        [&](Ledger& ledger) { return core.cache->outbox().Announce(ledger, directive); }));
  }
  const absl::Status synced =
      fleet.link.is_up() ? fleet.Sync() : absl::UnavailableError("it is away");
  const absl::StatusOr<uint64_t> swept =
      synced.ok() ? fleet.tier.Sweep(rule, [&] { return writer.Write(counts); }) : synced;
  counts.set_in_shared_tier(swept.value_or(0));
  counts.set_shared_tier_is_away(!swept.ok());
  return absl::OkStatus();
}

absl::Status PurgeEverywhere(const Grant& grant, Core& core, const v1::PurgeRequest& request,
                             Writer& writer) {
  if (request.force()) RETURN_IF_ERROR(grant.RequireAllProjects());
  // It is not filled in, since naming a project also lets its own pins give way.
  if (!request.has_project() && !grant.projects.empty())
    return absl::PermissionDeniedError(grant.name + " is limited to some projects; name one");
  RETURN_IF_ERROR(grant.RequireProject(request.project()));
  // So that it knows of the latest pins.
  if (core.fleet != nullptr && core.fleet->link.is_up()) core.fleet->Sync().IgnoreError();
  const auto find = [&](const Digest& key) {
    std::optional<internal::Entry> entry = core.cache->Peek(key);
    return entry || core.fleet == nullptr ? entry : core.fleet->tier.Peek(key);
  };
  ASSIGN_OR_RETURN(const internal::PurgeRule rule,
                   RuleFor(core.tools, core.cache->store(), request, find));
  ASSIGN_OR_RETURN(v1::PurgeCounts counts, Purge(*core.cache, rule, [&](const auto& so_far) {
                     return writer.Write(so_far);
                   }));
  if (!request.dry_run()) LogInfo("purged", {{"by", grant.name}, {"entries", counts.purged()}});
  if (core.fleet != nullptr) RETURN_IF_ERROR(PurgeFleet(core, rule, counts, writer));
  writer.Write(counts);
  return absl::OkStatus();
}

absl::StatusOr<v1::Pin> UnpinUnlessBusy(const Grant& grant, Core& core,
                                        const v1::UnpinRequest& request) {
  v1::Pin pin;
  pin.set_project(request.project());
  pin.set_name(request.name());
  RETURN_IF_ERROR(grant.Claim(*pin.mutable_project()));
  for (const v1::Job& job : core.jobs.List()) {
    if (IsUnfinished(job) && !job.spec().pin().empty() && job.spec().pin() == pin.name() &&
        job.spec().project() == pin.project()) {
      return absl::FailedPreconditionError(
          absl::StrCat("job ", job.number(), " is still adding to it; cancel that first"));
    }
  }
  ASSIGN_OR_RETURN(pin, Unpin(core.cache->store(), core.cache->outbox(), pin));
  LogInfo("unpinned", {{"by", grant.name}, {"project", pin.project()}, {"pin", pin.name()}});
  return pin;
}

}  // namespace

grpc::Status UpkeepService::Purge(grpc::ServerContext* context, const v1::PurgeRequest* request,
                                  Writer* writer) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    return PurgeEverywhere(grant, core_, *request, *writer);
  });
}

grpc::Status UpkeepService::ListPins(grpc::ServerContext* context,
                                     const v1::ListPinsRequest* /*request*/,
                                     v1::ListPinsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead,
               [&](const Grant& grant) -> absl::Status {
                 ASSIGN_OR_RETURN(const v1::ListPinsResponse all,
                                  shadercache::ListPins(core_.cache->store()));
                 for (const v1::Pin& pin : all.pins()) {
                   if (grant.Covers(pin.project())) *response->add_pins() = pin;
                 }
                 return absl::OkStatus();
               });
}

grpc::Status UpkeepService::Unpin(grpc::ServerContext* context, const v1::UnpinRequest* request,
                                  v1::Pin* pin) {
  return Guard(*core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) {
    return Reply(UnpinUnlessBusy(grant, core_, *request), *pin);
  });
}

}  // namespace shadercache
