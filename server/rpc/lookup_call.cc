#include <google/protobuf/arena.h>

#include "base/status_macros.h"
#include "server/rpc/cache_service.h"
#include "server/rpc/response_writer.h"

namespace shadercache {
namespace {

absl::StatusOr<grpc::ByteBuffer> Lookup(const Grant& grant, Core& core, grpc::ByteBuffer& bytes) {
  const Stopwatch stopwatch(core.counters, Step::kLookup);
  // Enough for a few items, so that their parts need no allocation.
  alignas(8) std::array<char, 4096> room;
  google::protobuf::Arena arena(room.data(), room.size());
  v1::LookupRequest& request = *v1::LookupRequest::default_instance().New(&arena);
  RETURN_IF_ERROR(Decode(bytes, request));
  RETURN_IF_ERROR(ClaimProjects(grant, *request.mutable_batch()));
  const v1::Batch& batch = request.batch();
  // Read first: too old a head makes a client look again, and too new a one hides a withdrawal.
  ResponseWriter response(batch, core.invalidation_head(), core.epoch(),
                          core.tools.device->may_have_device());
  ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(core.tools, batch));
  const bool may_be_shared = core.remote->is_available();
  // Then Compile counts each miss, by how it ends.
  const bool goes_on = (request.will_compile() || may_be_shared) && grant.Has(Role::kCompile);
  for (int i = 0; i < batch.items_size(); ++i) {
    const v1::Item& item = batch.items(i);
    absl::StatusOr<ShaderRequest> asked = reader.Read(item);
    const std::optional<Answer> answer =
        asked.ok() ? core.dispatcher.Lookup(*asked) : Answer{asked.status()};
    if (!(answer ? response.Add(i, *answer)
                 : response.AddMiss(i, core.local->HasBlob(asked->input), may_be_shared)))
      break;
    if (!asked.ok()) {
      core.counters.CountError(RequestLabels(item), std::string(asked.status().message()));
    } else if (answer) {
      CountAnswer(core, item, *asked, *answer);
    } else if (!goes_on) {
      CountUnmadeMiss(core, item, *asked);
    }
  }
  return response.Finish();
}

// For each request of a stream too, so that a token that is withdrawn ends it.
grpc::Status GuardedLookup(Core& core, const grpc::ServerContext& context,
                           grpc::ByteBuffer& request, grpc::ByteBuffer& response) {
  return Guard(*core.authenticator, context, Role::kRead, [&](const Grant& grant) -> absl::Status {
    ASSIGN_OR_RETURN(grpc::ByteBuffer made, Lookup(grant, core, request));
    response.Swap(&made);
    return absl::OkStatus();
  });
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
    grpc::ByteBuffer response;
    const grpc::Status status = GuardedLookup(service_.core(), context_, request_, response);
    Completion* const tag = this;
    status.ok() ? responder_.Finish(response, status, tag)
                : responder_.FinishWithError(status, tag);
    // After the answer, which need not wait for it.
    AcceptLookup(service_, queue_);
  }

 private:
  CacheService& service_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> responder_{&context_};
  bool answered_ = false;
};

// Likewise. It reads a request, writes its response, and so on, with one operation at a time.
class LookupStreamCall final : public Completion {
 public:
  LookupStreamCall(CacheService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {
    service.RequestKeepLookingUp(&context_, &stream_, &queue, &queue, tag());
  }

  void Completed(bool ok) override {
    if (phase_ == Phase::kFinishing || (!ok && phase_ != Phase::kReading)) {
      service_.lookup_streams().Remove(context_);
      delete this;
    } else if (phase_ == Phase::kReading) {
      ok ? Answer() : Finish(grpc::Status::OK);
    } else {
      if (std::exchange(phase_, Phase::kReading) == Phase::kAccepting) {
        AcceptLookupStream(service_, queue_);
        service_.lookup_streams().Add(context_);
        // A stranger must not get to hold a stream open.
        const grpc::Status admitted = Guard(*service_.core().authenticator, context_, Role::kRead,
                                            [](const Grant&) { return absl::OkStatus(); });
        if (!admitted.ok()) return Finish(admitted);
      }
      stream_.Read(&request_, tag());
    }
  }

 private:
  enum class Phase { kAccepting, kReading, kWriting, kFinishing };

  Completion* tag() { return this; }

  void Answer() {
    grpc::ByteBuffer response;
    const grpc::Status status = GuardedLookup(service_.core(), context_, request_, response);
    if (!status.ok()) return Finish(status);
    phase_ = Phase::kWriting;
    stream_.Write(response, tag());
  }

  void Finish(const grpc::Status& status) {
    phase_ = Phase::kFinishing;
    stream_.Finish(status, tag());
  }

  CacheService& service_;
  grpc::ServerCompletionQueue& queue_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer request_;
  Phase phase_ = Phase::kAccepting;
};

}  // namespace

void AcceptLookupStream(CacheService& service, grpc::ServerCompletionQueue& queue) {
  new LookupStreamCall(service, queue);
}

void AcceptLookup(CacheService& service, grpc::ServerCompletionQueue& queue) {
  new LookupCall(service, queue);
}

}  // namespace shadercache
