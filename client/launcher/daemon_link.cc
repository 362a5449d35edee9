#include "client/launcher/daemon_link.h"

#include "client/cli/local_daemon.h"
#include "client/cli/outage_note.h"
#include "client/launcher/uncached_counts.h"
#include "client/rpc/batch_exchange.h"
#include "client/rpc/cache_calls.h"
#include "proto/size_limits.h"

namespace shadercache::launcher {
namespace {

using command::Uncached;
using namespace std::chrono_literals;

// For a daemon to answer a lookup, and for one that did not a moment ago.
constexpr std::chrono::milliseconds kLookupTime = 3s;
constexpr std::chrono::milliseconds kLookupTimeAfterOutage = 250ms;
// Without --timeout. It covers a worker's limit for the compiler, and a wait in the queue.
constexpr std::chrono::minutes kCompileTime(5);
// Another command restarts the per-user daemon when it brings a new compiler.
constexpr int kTriesOfOwnDaemon = 3;

Uncached ReasonForFailure(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kUnavailable:
      return Uncached::kDaemonUnreachable;
    case absl::StatusCode::kDeadlineExceeded:
    case absl::StatusCode::kResourceExhausted:
      return Uncached::kDaemonTimeout;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return Uncached::kAccessDenied;
    case absl::StatusCode::kFailedPrecondition:
      return Uncached::kDaemonLacksCompiler;
    case absl::StatusCode::kInvalidArgument:
      return Uncached::kCompileFailed;
    default:
      return Uncached::kDaemonError;
  }
}

absl::StatusOr<v1::CommandOutputs> OutputsIn(v1::Blob blob, ChannelSet& channels,
                                             Deadline deadline) {
  if (!blob.has_data()) {
    const std::unique_ptr<Rpc> download = StartDownload(channels, blob, deadline);
    download->Run(channels);
    RETURN_IF_ERROR(download->status());
  }
  RETURN_IF_ERROR(CheckArtifact(blob));
  v1::CommandOutputs outputs;
  if (!outputs.ParseFromString(blob.data())) return absl::DataLossError("its outputs are damaged");
  return outputs;
}

}  // namespace

DaemonLink::DaemonLink(std::string server, Credentials::Sources sources, RequestSettings settings,
                       Deadline deadline)
    : server_(std::move(server)),
      sources_(std::move(sources)),
      settings_(std::move(settings)),
      deadline_(deadline != Deadline::max() ? deadline : Now() + kCompileTime),
      was_down_(cli::IsKnownToBeDown(server_)) {}

absl::Status DaemonLink::Connect(const std::string& address) {
  const absl::StatusOr<Credentials> credentials = Credentials::Load(sources_);
  if (!credentials.ok()) return absl::UnauthenticatedError(credentials.status().message());
  connection_.emplace(address, *credentials, was_down_ ? kLookupTimeAfterOutage : kLookupTime);
  return absl::OkStatus();
}

Deadline DaemonLink::QuickDeadline() const {
  return Now() + (was_down_ ? kLookupTimeAfterOutage : kLookupTime);
}

void DaemonLink::NoteOutcome(const absl::Status& status) {
  is_down_ = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
  // A note that was renewed would never lapse, and a distant daemon would never get its full time.
  if (is_down_ && !was_down_) cli::NoteOutage(server_);
  if (!is_down_ && was_down_) cli::ForgetOutage();
}

absl::StatusOr<CommandAnswer> DaemonLink::Exchange(const std::string& bundle,
                                                   const std::string& name) {
  const Connection::Lease channels = connection_->Borrow();
  const RequestedShader request{Digest::Of(bundle), bundle, name, RandomBits()};
  absl::StatusOr<ServedShader> served;
  bool has_missed = false;
  const auto exchange = [&](Deadline deadline, BatchExchange::OnMiss on_miss) {
    BatchExchange(
        *channels, settings_, {.deadline = deadline, .retry_timeout = {}}, {&request, 1},
        [&](size_t, absl::StatusOr<ServedShader> result) { served = std::move(result); },
        std::move(on_miss))
        .Run(*channels);
  };
  // Only a lookup shows quickly whether the daemon is there.
  exchange(std::min(deadline_, QuickDeadline()), [&](size_t) { has_missed = true; });
  NoteOutcome(served.status());
  if (has_missed) exchange(deadline_, {});
  RETURN_IF_ERROR(served.status());
  CommandAnswer answer{served->shader->artifact().data()};
  if (served->shader->has_outputs()) {
    ASSIGN_OR_RETURN(answer.outputs, OutputsIn(served->shader->outputs(), *channels, deadline_));
  }
  return answer;
}

absl::StatusOr<CommandAnswer> DaemonLink::Ask(const std::string& bundle, const std::string& name,
                                              const LocalCompiler& compiler) {
  if (bundle.size() > kMaxBlobBytes)
    return Uncacheable(Uncached::kTooLarge, "its files are over the limit of 64 MiB");
  const auto ask = [&]() -> absl::StatusOr<CommandAnswer> {
    std::string address = server_;
    if (address.empty()) {
      // Its lock is let go at once, or a parallel build would keep it from ever being replaced.
      const absl::StatusOr<cli::LocalDaemon> own = cli::EnsureLocalDaemon({compiler});
      if (!own.ok())
        return Uncacheable(Uncached::kDaemonUnreachable, std::string(own.status().message()));
      address = own->address;
    }
    RETURN_IF_ERROR(Connect(address));
    return Exchange(bundle, name);
  };
  absl::StatusOr<CommandAnswer> answer = ask();
  for (int tries = 1;
       server_.empty() && absl::IsUnavailable(answer.status()) && tries < kTriesOfOwnDaemon;
       ++tries)
    answer = ask();
  const absl::Status& status = answer.status();
  if (status.ok() || command::ReasonOf(status) != Uncached::kOther) return answer;
  return Uncacheable(ReasonForFailure(status), std::string(status.message()));
}

void DaemonLink::Report() {
  if (is_down_) return;
  if (!connection_) {
    const std::string address = server_.empty() ? cli::FindLocalDaemon().value_or("") : server_;
    if (was_down_ || address.empty() || !Connect(address).ok()) return;
  }
  if (const absl::Status sent = ReportUncached(*connection_, QuickDeadline()); !sent.ok())
    NoteOutcome(sent);
}

}  // namespace shadercache::launcher
