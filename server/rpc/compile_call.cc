#include <deque>

#include "base/status_macros.h"
#include "server/rpc/active_call.h"
#include "server/rpc/cache_service.h"
#include "server/rpc/response_writer.h"

namespace shadercache {
namespace {

// Streams answers as they come, with one write in flight. Each operation on the queue holds the
// call alive, and the dispatcher does not, so a cancelled call is gone as soon as gRPC is done with
// it.
class CompileCall final : public AnswerSink, public std::enable_shared_from_this<CompileCall> {
 public:
  CompileCall(CacheService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), core_(service.core()), queue_(queue) {}

  // One who gave up waiting has missed too, though its next try may be a hit.
  ~CompileCall() override {
    if (unanswered_ == 0) return;
    for (size_t i = 0; i < waiting_.size(); ++i) {
      if (waiting_[i]) CountUnmadeMiss(core_, request_.batch().items(i), *waiting_[i]);
    }
    core_.dispatcher.DropAbandoned();
  }

  void Accept() {
    context_.AsyncNotifyWhenDone(done_.Arm(*this, &CompileCall::OnDone));
    service_.RequestCompile(&context_, &request_bytes_, &writer_, &queue_, &queue_,
                            step_.Arm(*this, &CompileCall::OnAccepted));
  }

  void Deliver(uint32_t index, Answer answer) override {
    const v1::Item& item = request_.batch().items(index);
    waiting_[index]
        ? CountAnswer(core_, item, *waiting_[index], answer)
        : core_.counters.CountError(RequestLabels(item), std::string(answer.error.message()));
    if (answer.error.ok() && !answer.hit_in)
      core_.counters.Time(Step::kMiss, std::chrono::steady_clock::now() - started_);
    const MutexLock lock(mutex_);
    waiting_[index].reset();
    ready_.emplace_back(index, std::move(answer));
    --unanswered_;
    Flush();
  }

 private:
  class Operation final : public Completion {
   public:
    using Handler = void (CompileCall::*)(bool);

    Completion* Arm(CompileCall& call, Handler handler) {
      call_ = call.shared_from_this();
      handler_ = handler;
      return this;
    }
    void Disarm() { call_ = nullptr; }
    void Completed(bool ok) override {
      const std::shared_ptr<CompileCall> call = std::move(call_);
      (*call.*handler_)(ok);
    }

   private:
    std::shared_ptr<CompileCall> call_;
    Handler handler_ = nullptr;
  };

  void OnAccepted(bool ok) {
    // A call that never started is never done.
    if (!ok) return done_.Disarm();
    active_.emplace();
    AcceptCompile(service_, queue_);
    const grpc::Status started = Guard(*core_.authenticator, context_, Role::kCompile,
                                       [this](const Grant& grant) { return Start(grant); });
    started.ok() ? OnWritten(true) : Finish(started);
  }

  absl::Status Start(const Grant& grant) {
    started_ = std::chrono::steady_clock::now();
    // Every answer is at least as new as this, so no withdrawal can hide behind it.
    invalidation_head_ = core_.invalidation_head();
    epoch_ = core_.epoch();
    RETURN_IF_ERROR(Decode(request_bytes_, request_));
    v1::Batch& batch = *request_.mutable_batch();
    RETURN_IF_ERROR(ClaimProjects(grant, batch));
    ASSIGN_OR_RETURN(const BatchReader reader, BatchReader::Open(core_.tools, batch));
    MutexLock lock(mutex_);
    unanswered_ = batch.items_size();
    lock.Unlock();
    waiting_.resize(batch.items_size());
    for (int i = 0; i < batch.items_size(); ++i) {
      v1::Item& item = *batch.mutable_items(i);
      if (const absl::StatusOr<ShaderRequest> asked = reader.Read(item); asked.ok()) {
        waiting_[i] = *asked;
        CompileRequest request{*asked, item.name(), item.project()};
        // Moved, so that a call which waits for its misses does not hold the inputs of its hits.
        if (item.input().has_data())
          request.input =
              std::make_shared<const std::string>(std::move(*item.mutable_input()->mutable_data()));
        core_.dispatcher.Submit(std::move(request), shared_from_this(), i);
      } else {
        Deliver(i, {asked.status()});
      }
    }
    return absl::OkStatus();
  }

  void OnWritten(bool ok) {
    const MutexLock lock(mutex_);
    can_write_ = ok;
    Flush();
  }

  void OnDone(bool /*ok*/) {
    const MutexLock lock(mutex_);
    over_ = true;
  }

  void OnFinished(bool /*ok*/) {}

  void Finish(const grpc::Status& status) {
    writer_.Finish(status, step_.Arm(*this, &CompileCall::OnFinished));
  }

  void Flush() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (!can_write_ || over_ || (ready_.empty() && unanswered_ > 0)) return;
    can_write_ = false;
    if (ready_.empty()) return Finish(grpc::Status::OK);
    ResponseWriter response(request_.batch(), invalidation_head_, epoch_,
                            core_.tools.device->may_have_device());
    while (!ready_.empty() && response.Add(ready_.front().first, ready_.front().second))
      ready_.pop_front();
    writer_.Write(response.Finish(), step_.Arm(*this, &CompileCall::OnWritten));
  }

  CacheService& service_;
  Core& core_;
  grpc::ServerCompletionQueue& queue_;
  std::optional<ActiveCall> active_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_bytes_;
  v1::CompileRequest request_;
  grpc::ServerAsyncWriter<grpc::ByteBuffer> writer_{&context_};
  Operation step_;
  Operation done_;
  uint64_t invalidation_head_ = 0;
  uint64_t epoch_ = 0;
  std::chrono::steady_clock::time_point started_;
  // By item, until it is answered.
  std::vector<std::optional<ShaderRequest>> waiting_;

  Mutex mutex_;
  std::deque<std::pair<uint32_t, Answer>> ready_ ABSL_GUARDED_BY(mutex_);
  int unanswered_ ABSL_GUARDED_BY(mutex_) = 0;
  bool can_write_ ABSL_GUARDED_BY(mutex_) = false;
  bool over_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

void AcceptCompile(CacheService& service, grpc::ServerCompletionQueue& queue) {
  std::make_shared<CompileCall>(service, queue)->Accept();
}

}  // namespace shadercache
