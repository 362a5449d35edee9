#include "server/farm/errand_board.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/toolchain_name.h"
#include "server/farm/errand_keys.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

// Takes the trade and the stream; and the group, the errand and the keys' life.
constexpr char kPost[] = R"(
  redis.pcall('XGROUP', 'CREATE', KEYS[2], ARGV[1], '0', 'MKSTREAM')
  redis.call('SADD', KEYS[1], KEYS[2])
  for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, ARGV[3]) end
  return redis.call('XADD', KEYS[2], '*', 'errand', ARGV[2]))";

}  // namespace

ErrandBoard::ErrandBoard(const Toolset& tools, Fleet& fleet) : tools_(tools), fleet_(fleet) {
  loop_.Start([this] {
    Tend();
    return 20ms;
  });
}

void ErrandBoard::Post(const v1::JobSpec& spec, const v1::Item& item,
                       const std::weak_ptr<Poster>& poster, uint32_t ticket) {
  internal::WorkItem errand;
  // Other daemons may have another newest toolchain, so this one takes up their refusals itself.
  errand.mutable_spec()->set_toolchain(std::string(absl::StripSuffix(spec.toolchain(), kOrNewest)));
  errand.mutable_spec()->set_verify(spec.verify());
  errand.mutable_spec()->set_project(spec.project());
  *errand.mutable_item() = item;
  errand.set_owner(fleet_.name);
  const std::lock_guard lock(mutex_);
  errand.set_number(++last_number_);
  posted_[errand.number()] = {poster, ticket, fleet_.valkey->generation()};
  fleet_.pool.Run(/*is_urgent=*/false, [this, errand] {
    if (!Send(errand).ok()) HandBack(errand.number(), /*is_set_aside=*/false);
  });
}

absl::Status ErrandBoard::Send(const internal::WorkItem& errand) {
  ASSIGN_OR_RETURN(const Digest input, FromProto(errand.item().input().digest()));
  RETURN_IF_ERROR(fleet_.tier.UploadInput(input));
  const v1::JobSpec& spec = errand.spec();
  const std::string trade = TradeKey(fleet_.prefix, tools_, spec.toolchain(), spec.verify());
  const std::string stream = trade + ":" + spec.project();
  ASSIGN_OR_RETURN(const Valkey::Reply id,
                   fleet_.valkey->Run({"EVAL", kPost, "2", trade, stream, kErrandGroup,
                                       errand.SerializeAsString(), kErrandKeysLast}));
  const std::lock_guard lock(mutex_);
  if (const auto posted = posted_.find(errand.number()); posted != posted_.end()) {
    posted->second.stream = stream;
    posted->second.id = id.text;
  }
  return absl::OkStatus();
}

void ErrandBoard::HandBack(uint64_t number, bool is_set_aside) {
  std::unique_lock lock(mutex_);
  const auto posted = posted_.extract(number);
  lock.unlock();
  if (posted.empty()) return;
  if (const auto poster = posted.mapped().poster.lock())
    poster->TakeBack(posted.mapped().ticket, is_set_aside);
}

// Fails unless `oldest` is still in its stream.
absl::Status ErrandBoard::Collect(const Posted& oldest) {
  Valkey& valkey = *fleet_.valkey;
  // Before the returns are read, since an errand leaves its stream only as it is returned.
  ASSIGN_OR_RETURN(const Valkey::Reply found,
                   valkey.Run({"XRANGE", oldest.stream, oldest.id, oldest.id}));
  for (;;) {
    ASSIGN_OR_RETURN(const Valkey::Reply returns,
                     valkey.Run({"LPOP", ReturnsKey(fleet_.prefix, fleet_.name), "1024"}));
    if (returns.parts.empty()) break;
    for (const Valkey::Reply& each : returns.parts) {
      if (int64_t number = 0; absl::SimpleAtoi(each.text, &number))
        HandBack(std::abs(number), number < 0);
    }
  }
  return found.parts.empty() ? absl::NotFoundError("it has left its stream") : absl::OkStatus();
}

void ErrandBoard::Tend() {
  std::vector<std::pair<uint64_t, Posted>> sent;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::copy_if(posted_, std::back_inserter(sent),
                         [](const auto& each) { return !each.second.id.empty(); });
  }
  if (sent.empty()) return;
  // If it was returned, this does nothing. If Valkey has lost them all, each is the oldest in turn.
  if (!Collect(sent.front().second).ok()) HandBack(sent.front().first, /*is_set_aside=*/false);
  for (const auto& [number, posted] : sent) {
    if (is_open() && posted.generation == fleet_.valkey->generation() && !posted.poster.expired())
      continue;
    fleet_.valkey->Run({"XDEL", posted.stream, posted.id}).IgnoreError();
    HandBack(number, /*is_set_aside=*/false);
  }
}

}  // namespace shadercache
