#include "server/rpc/upkeep_service.h"

#include <absl/strings/str_cat.h>

#include "base/status_macros.h"
#include "server/admin/purge_everywhere.h"
#include "server/common/log.h"
#include "server/rpc/guard.h"

namespace shadercache {
namespace {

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
  ASSIGN_OR_RETURN(pin, core.data.pins().Remove(pin.project(), pin.name(), Origin::kThisDaemon));
  // If this fails, the next start does it.
  core.data.store().RequeueUnpinned().IgnoreError();
  LogInfo("unpinned", {{"by", grant.name}, {"project", pin.project()}, {"pin", pin.name()}});
  return pin;
}

}  // namespace

grpc::Status UpkeepService::Purge(grpc::ServerContext* context, const v1::PurgeRequest* request,
                                  grpc::ServerWriter<v1::PurgeCounts>* writer) {
  return Guard(
      *core_.authenticator, *context, Role::kAdmin, [&](const Grant& grant) -> absl::Status {
        const auto send = [&](const v1::PurgeCounts& counts) { return writer->Write(counts); };
        ASSIGN_OR_RETURN(const v1::PurgeCounts counts,
                         PurgeEverywhere(grant, core_.cache, *request, send));
        send(counts);
        return absl::OkStatus();
      });
}

grpc::Status UpkeepService::ListPins(grpc::ServerContext* context,
                                     const v1::ListPinsRequest* /*request*/,
                                     v1::ListPinsResponse* response) {
  return Guard(*core_.authenticator, *context, Role::kRead,
               [&](const Grant& grant) -> absl::Status {
                 for (v1::Pin& pin : core_.data.pins().List()) {
                   if (!grant.Covers(pin.project())) continue;
                   for (const Digest& key : core_.data.pins().KeysOf(pin))
                     pin.set_missing(pin.missing() + (core_.local->Peek(key) ? 0 : 1));
                   *response->add_pins() = std::move(pin);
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
