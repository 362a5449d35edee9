#pragma once

#include <deque>

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "client/rpc/server_list.h"

namespace shadercache {

/// gRPC converts only the system clock's `time_point`, which jumps when the time is set.
gpr_timespec ToGrpc(Deadline deadline);

/// A gRPC call of any kind, which its caller can abandon at any time. gRPC's own deadlines do not
/// allow that: no call ends, even when it is cancelled, while a daemon that has stopped reading
/// holds up a write to the socket. For one thread at a time.
class Call {
 public:
  /// `daemon` must outlive the call.
  Call(const ServerList::Daemon& daemon, const char* method);

  const std::string& address() const { return address_; }

  /// Never waits.
  void Send(const google::protobuf::MessageLite& message, bool is_last);
  /// Waits for the next message. Returns false if the call has ended, or `limits` has ended it.
  bool Receive(google::protobuf::MessageLite& message, const CallLimits& limits);
  /// How the call ended.
  const grpc::Status& status() const { return abort_status_.ok() ? status_ : abort_status_; }
  bool was_aborted() const { return !abort_status_.ok(); }

  /// Cancels the call, and returns whether gRPC has released it by `deadline`. The call must not be
  /// destroyed before then.
  bool CancelAndWait(Deadline deadline);

 private:
  void Abort(grpc::StatusCode code, const char* why);
  // Returns false if no operation completed in time.
  bool Step(Deadline deadline);
  void StartPendingOperations();

  const std::string& address_;
  grpc::ClientContext context_;
  grpc::CompletionQueue queue_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  // The address of each flag is its operation's tag. Starting the call counts as a write.
  bool writing_ = true;
  bool reading_ = false;
  bool finishing_ = false;

  bool started_ = false;
  bool can_write_ = true;
  bool can_read_ = true;
  bool finished_ = false;
  // Each message, and whether it is the last.
  std::deque<std::pair<grpc::ByteBuffer, bool>> to_write_;
  grpc::ByteBuffer incoming_;
  std::deque<grpc::ByteBuffer> arrived_;
  grpc::Status status_;
  grpc::Status abort_status_;
};

}  // namespace shadercache
