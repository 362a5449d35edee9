#include <google/protobuf/arena.h>

#include "proto/size_limits.h"
#include "proto/status_macros.h"
#include "server/rpc/cache_service.h"

namespace shadercache {
namespace {

absl::Status Lookup(Core& core, const v1::LookupRequest& request, v1::LookupResponse& response) {
  // Read first: a head that is too old makes a client look again, and one too new hides a demotion.
  response.set_invalidation_head(core.cache->invalidation_head());
  const v1::Batch& batch = request.batch();
  ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(core.setup, batch));
  size_t bytes = 0;
  for (const v1::Item& item : batch.items()) {
    const absl::StatusOr<ShaderRequest> asked = reader.Read(item);
    const std::optional<Answer> answer =
        asked.ok() ? core.dispatcher.Lookup(*asked) : Answer{asked.status()};
    v1::Result& result = *response.add_results();
    result.set_index(response.results_size() - 1);
    if (answer) {
      Render(*answer, batch.include_reports(), result);
    } else {
      result.mutable_miss()->set_has_input(core.cache->HasBlob(asked->input));
    }
    bytes += result.ByteSizeLong();
    if (bytes > kMessageBudgetBytes && response.results_size() > 1) {
      response.mutable_results()->RemoveLast();
      break;
    }
    if (answer) {
      CountAnswer(core.counters, item.ask_id(), *answer);
    } else if (!request.will_compile()) {
      core.counters.CountAsk(item.ask_id(), Counters::Ending::kMiss);
    }
  }
  return absl::OkStatus();
}

// Owns itself from the moment that it waits for a call until that call is finished.
class LookupCall final : public Completion {
 public:
  LookupCall(CacheService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {
    service.RequestLookup(&context_, &request_, &responder_, &queue, &queue,
                          static_cast<Completion*>(this));
  }

  void Completed(bool ok) override {
    if (!ok || std::exchange(answered_, true)) {
      delete this;
      return;
    }
    AcceptLookup(service_, queue_);
    google::protobuf::Arena arena;
    auto& response = *google::protobuf::Arena::CreateMessage<v1::LookupResponse>(&arena);
    const absl::Status status = Lookup(service_.core(), request_, response);
    responder_.Finish(response, ToGrpc(status), static_cast<Completion*>(this));
  }

 private:
  CacheService& service_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  v1::LookupRequest request_;
  grpc::ServerAsyncResponseWriter<v1::LookupResponse> responder_{&context_};
  bool answered_ = false;
};

}  // namespace

void AcceptLookup(CacheService& service, grpc::ServerCompletionQueue& queue) {
  new LookupCall(service, queue);
}

}  // namespace shadercache
