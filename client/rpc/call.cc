#include "client/rpc/call.h"

#include <grpcpp/impl/codegen/proto_utils.h>

namespace shadercache {
namespace {

using Coding = grpc::SerializationTraits<google::protobuf::MessageLite>;

}  // namespace

gpr_timespec ToGrpc(Deadline deadline) {
  if (deadline == Deadline::max()) return gpr_inf_future(GPR_CLOCK_MONOTONIC);
  const std::chrono::nanoseconds left = deadline - Deadline::clock::now();
  if (left.count() <= 0) return gpr_inf_past(GPR_CLOCK_MONOTONIC);
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(left.count(), GPR_TIMESPAN));
}

Call::Call(const ServerList::Daemon& daemon, const char* method)
    : address_(daemon.address),
      stream_(grpc::GenericStub(daemon.channel).PrepareCall(&context_, method, &queue_)) {
  if (!daemon.authorization.empty()) context_.AddMetadata("authorization", daemon.authorization);
  stream_->StartCall(&writing_);
}

void Call::Send(const google::protobuf::MessageLite& message, bool is_last) {
  if (!can_write_) return;
  bool owned = false;
  if (!Coding::Serialize(message, &to_write_.emplace_back(grpc::ByteBuffer(), is_last).first,
                         &owned)
           .ok())
    Abort(grpc::StatusCode::INTERNAL, "the request cannot be encoded");
  StartPendingOperations();
}

// Reading never waits for writing, or the daemon's flow control and ours could hold each other up.
void Call::StartPendingOperations() {
  if (!started_) return;
  if (can_write_ && !writing_ && !to_write_.empty()) {
    writing_ = true;
    const auto& [bytes, is_last] = to_write_.front();
    is_last ? stream_->WriteLast(bytes, {}, &writing_) : stream_->Write(bytes, &writing_);
    to_write_.pop_front();
  }
  if (can_read_ && !reading_) {
    reading_ = true;
    stream_->Read(&incoming_, &reading_);
  }
  if (!can_read_ && !writing_ && !finishing_ && !finished_) {
    finishing_ = true;
    stream_->Finish(&status_, &finishing_);
  }
}

bool Call::Step(Deadline deadline) {
  void* tag = nullptr;
  bool ok = false;
  if (queue_.AsyncNext(&tag, &ok, ToGrpc(deadline)) != grpc::CompletionQueue::GOT_EVENT)
    return false;
  *static_cast<bool*>(tag) = false;
  started_ = true;
  if (tag == &finishing_) finished_ = true;
  if (tag == &reading_) can_read_ = ok;
  if (tag == &reading_ && ok) arrived_.emplace_back().Swap(&incoming_);
  if (!ok) can_write_ = false;
  StartPendingOperations();
  return true;
}

void Call::Abort(grpc::StatusCode code, const char* why) {
  abort_status_ = {code, why};
  can_write_ = false;
  to_write_.clear();
  context_.TryCancel();
}

bool Call::Receive(google::protobuf::MessageLite& message, const CallLimits& limits) {
  while (abort_status_.ok() && arrived_.empty() && !finished_) {
    const Deadline now = Deadline::clock::now();
    if (limits.stop.stop_requested()) {
      Abort(grpc::StatusCode::CANCELLED, "it was cancelled");
    } else if (now >= limits.deadline) {
      Abort(grpc::StatusCode::DEADLINE_EXCEEDED, "the daemon did not answer in time");
    } else {
      Step(limits.stop.stop_possible() ? std::min(limits.deadline, now + kStopLatency)
                                       : limits.deadline);
    }
  }
  if (!abort_status_.ok() || arrived_.empty()) return false;
  if (!Coding::Deserialize(&arrived_.front(), &message).ok())
    Abort(grpc::StatusCode::DATA_LOSS, "the daemon's answer cannot be decoded");
  arrived_.pop_front();
  return abort_status_.ok();
}

bool Call::CancelAndWait(Deadline deadline) {
  if (!finished_ && abort_status_.ok()) Abort(grpc::StatusCode::CANCELLED, "it was cancelled");
  while (!finished_ && Step(deadline)) {
  }
  return finished_;
}

}  // namespace shadercache
