#include "client/rpc/connection.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <grpcpp/grpcpp.h>

#include "client/rpc/call.h"

namespace shadercache {
namespace {

// The size and number of parts that measured fastest.
constexpr size_t kPartItems = 64;
constexpr size_t kPartsInFlight = 4;
constexpr size_t kMaxOpenLookups = 16;
constexpr ptrdiff_t kMaxAbandonedCalls = 64;

}  // namespace

Connection::Connection(const std::string& addresses, const Credentials& credentials)
    : servers_(addresses, credentials) {}

Connection::~Connection() {
  const Deadline deadline = Deadline::clock::now() + kStopLatency;
  for (Calls* calls : {&open_lookups_, &abandoned_calls_}) {
    for (std::unique_ptr<Call>& call : *calls) {
      // Leaking the call is the only way to avoid waiting for the daemon.
      if (!call->CancelAndWait(deadline)) std::ignore = call.release();
    }
  }
}

absl::StatusOr<std::unique_ptr<Call>> Connection::Start(const ServerList::Daemon& daemon,
                                                        const char* method) const {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(abandoned_calls_,
                  [](const auto& call) { return call->CancelAndWait(Deadline()); });
    if (std::ranges::count(abandoned_calls_, daemon.address, &Call::address) >= kMaxAbandonedCalls)
      return absl::UnavailableError("the daemon at " + daemon.address + " has stopped reading");
  }
  return std::make_unique<Call>(daemon, method);
}

void Connection::Abandon(std::unique_ptr<Call> call) const {
  if (call->CancelAndWait(Deadline())) return;
  const std::lock_guard lock(mutex_);
  abandoned_calls_.push_back(std::move(call));
}

absl::Status Connection::StatusOf(const Call& call) const {
  const std::string message = call.status().error_message();
  // A daemon that runs out of time to drain cancels its calls.
  if (call.status().error_code() == grpc::StatusCode::CANCELLED && !call.was_aborted())
    return absl::UnavailableError("the daemon at " + call.address() + " has stopped");
  if (call.status().error_code() != grpc::StatusCode::UNAVAILABLE)
    return {static_cast<absl::StatusCode>(call.status().error_code()), message};
  if (!absl::StartsWith(message, "failed to connect"))
    return absl::UnavailableError("the daemon at " + call.address() +
                                  " is unavailable: " + message);
  const bool is_not_listening =
      absl::StrContains(message, "refused") || absl::StartsWith(call.address(), "unix:");
  return absl::UnavailableError("cannot reach a daemon at " + call.address() +
                                (is_not_listening ? "" : "; \"shadercache doctor\" says why"));
}

absl::Status Connection::Invoke(const char* method, const Message& request,
                                absl::FunctionRef<bool()> fill, Message& response,
                                absl::FunctionRef<bool()> take, const CallLimits& limits) const {
  ASSIGN_OR_RETURN(std::unique_ptr<Call> call, Start(servers_.Choose(limits.deadline), method));
  for (bool more = true; more;) {
    more = fill();
    call->Send(request, !more);
  }
  bool wanted = true;
  while (wanted && call->Receive(response, limits)) wanted = take();
  absl::Status status = wanted ? StatusOf(*call) : absl::DataLossError("the daemon sent too much");
  Abandon(std::move(call));
  return status;
}

absl::StatusOr<std::unique_ptr<Call>> Connection::TakeLookupCall(const CallLimits& limits) const {
  const ServerList::Daemon& daemon = servers_.Choose(limits.deadline);
  for (std::unique_lock lock(mutex_); !open_lookups_.empty(); lock.lock()) {
    std::unique_ptr<Call> call = std::move(open_lookups_.back());
    open_lookups_.pop_back();
    if (call->address() == daemon.address) return call;
    lock.unlock();
    Abandon(std::move(call));
  }
  return Start(daemon, "/shadercache.v1.ShaderCache/KeepLookingUp");
}

void Connection::LookUp(size_t count, const CallLimits& limits,
                        absl::FunctionRef<void(size_t, size_t, v1::LookupRequest&)> ask,
                        absl::FunctionRef<void(size_t, size_t, const absl::Status&,
                                               const std::shared_ptr<LookupMessages>&)>
                            take) const {
  absl::StatusOr<std::unique_ptr<Call>> taken = TakeLookupCall(limits);
  if (!taken.ok()) return take(0, count, taken.status(), nullptr);
  Call& call = **taken;
  std::array<std::shared_ptr<LookupMessages>, kPartsInFlight> parts;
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
    if (!call.Receive(part_at(answered)->response, limits)) break;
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
    // The other open calls go to the same daemon, so they are broken too.
    if (const std::lock_guard lock(mutex_); absl::IsUnavailable(status))
      unwanted.swap(open_lookups_);
    unwanted.push_back(*std::move(taken));
    take(answered, count, status, nullptr);
  }
  for (std::unique_ptr<Call>& each : unwanted) Abandon(std::move(each));
}

}  // namespace shadercache
