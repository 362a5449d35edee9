#include "client/rpc/connection.h"

#include <absl/strings/match.h>
#include <grpcpp/grpcpp.h>

#include "client/rpc/call.h"

namespace shadercache {
namespace {

// These two were measured to be fastest.
constexpr size_t kPartItems = 64;
constexpr size_t kPartsOnTheirWay = 4;
constexpr size_t kMaxOpenLookups = 16;
constexpr size_t kMaxUnsettled = 64;

}  // namespace

Connection::Connection(const std::string& address) : address_(address) {
  grpc::ChannelArguments arguments;
  // A studio's web proxy is no way to its shader cache.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // gRPC would wait a second, then minutes, for a daemon that restarts in a moment.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // A host that loses its power closes no connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Its own retries keep a copy of every request, and the callers have theirs.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Otherwise one client's blocked socket would be every client's.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

Connection::~Connection() {
  const Deadline deadline = Deadline::clock::now() + kStopLatency;
  for (Calls* calls : {&open_lookups_, &unsettled_}) {
    for (std::unique_ptr<Call>& call : *calls) {
      // Leaking it is the one way not to wait for the daemon.
      if (!call->Settle(deadline)) std::ignore = call.release();
    }
  }
}

bool Connection::IsUp() const {
  return channel_->GetState(/*try_to_connect=*/false) == GRPC_CHANNEL_READY;
}

bool Connection::AwaitUp(Deadline deadline) const {
  return channel_->WaitForConnected(ToGrpc(deadline));
}

absl::StatusOr<std::unique_ptr<Call>> Connection::Start(const char* method) const {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(unsettled_, [](const auto& call) { return call->Settle(Deadline()); });
    if (unsettled_.size() >= kMaxUnsettled)
      return absl::UnavailableError("the daemon at " + address_ + " has stopped reading");
  }
  return std::make_unique<Call>(channel_, method);
}

void Connection::Drop(std::unique_ptr<Call> call) const {
  if (call->Settle(Deadline())) return;
  const std::lock_guard lock(mutex_);
  unsettled_.push_back(std::move(call));
}

absl::Status Connection::StatusOf(const Call& call) const {
  const std::string message = call.status().error_message();
  if (call.status().error_code() != grpc::StatusCode::UNAVAILABLE)
    return {static_cast<absl::StatusCode>(call.status().error_code()), message};
  return absl::UnavailableError(absl::StartsWith(message, "failed to connect")
                                    ? "cannot reach a daemon at " + address_
                                    : "the daemon at " + address_ + " is unavailable: " + message);
}

absl::Status Connection::Converse(const char* method, const Message& request,
                                  absl::FunctionRef<bool()> fill, Message& response,
                                  absl::FunctionRef<bool()> take, const Limit& limit) const {
  ASSIGN_OR_RETURN(std::unique_ptr<Call> call, Start(method));
  for (bool more = true; more;) {
    more = fill();
    call->Send(request, !more);
  }
  bool wanted = true;
  while (wanted && call->Receive(response, limit)) wanted = take();
  absl::Status status = wanted ? StatusOf(*call) : absl::DataLossError("the daemon sent too much");
  Drop(std::move(call));
  return status;
}

absl::StatusOr<std::unique_ptr<Call>> Connection::TakeLookupCall() const {
  if (const std::lock_guard lock(mutex_); !open_lookups_.empty()) {
    std::unique_ptr<Call> call = std::move(open_lookups_.back());
    open_lookups_.pop_back();
    return call;
  }
  return Start("/shadercache.v1.ShaderCache/KeepLookingUp");
}

void Connection::LookUp(size_t count, const Limit& limit,
                        absl::FunctionRef<void(size_t, size_t, v1::LookupRequest&)> ask,
                        absl::FunctionRef<void(size_t, size_t, const absl::Status&,
                                               const std::shared_ptr<LookupMessages>&)>
                            take) const {
  absl::StatusOr<std::unique_ptr<Call>> taken = TakeLookupCall();
  if (!taken.ok()) return take(0, count, taken.status(), nullptr);
  Call& call = **taken;
  std::array<std::shared_ptr<LookupMessages>, kPartsOnTheirWay> parts;
  const auto part_at = [&](size_t first) -> auto& {
    return parts[first / kPartItems % parts.size()];
  };
  const auto end_of = [&](size_t first) { return std::min(first + kPartItems, count); };
  size_t answered = 0;
  for (size_t sent = 0; answered < count; answered += kPartItems) {
    for (; sent < std::min(count, answered + parts.size() * kPartItems); sent += kPartItems) {
      part_at(sent) = std::make_shared<LookupMessages>();
      ask(sent, end_of(sent), part_at(sent)->request);
      call.Send(part_at(sent)->request, /*is_last=*/false);
    }
    if (!call.Receive(part_at(answered)->response, limit)) break;
    take(answered, end_of(answered), absl::OkStatus(), part_at(answered));
  }
  Calls unwanted;
  if (answered >= count) {
    const std::lock_guard lock(mutex_);
    (open_lookups_.size() < kMaxOpenLookups ? open_lookups_ : unwanted)
        .push_back(*std::move(taken));
  } else {
    const absl::Status status =
        call.status().ok() ? absl::UnavailableError("the daemon ended the call") : StatusOf(call);
    // The others are to the same daemon.
    if (const std::lock_guard lock(mutex_);
        absl::IsUnavailable(status) || absl::IsCancelled(status))
      unwanted.swap(open_lookups_);
    unwanted.push_back(*std::move(taken));
    take(answered, count, status, nullptr);
  }
  for (std::unique_ptr<Call>& each : unwanted) Drop(std::move(each));
}

}  // namespace shadercache
