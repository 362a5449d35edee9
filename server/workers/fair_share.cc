#include "server/workers/fair_share.h"

#include <algorithm>
#include <tuple>

namespace shadercache {

void FairShare::Add(const std::string& project, const Ticket& ticket) {
  shares_.try_emplace(project, Share{.time_used = virtual_time_})
      .first->second.waiting.insert(ticket);
}

void FairShare::Remove(const std::string& project, const Ticket& ticket) {
  const auto share = shares_.find(project);
  share->second.waiting.erase(ticket);
  ForgetIfIdle(share);
}

FairShare::Ticket FairShare::StartNext() {
  Share& next = std::ranges::min_element(shares_, {}, [](const auto& named) {
                  const Share& share = named.second;
                  const Ticket first = share.waiting.empty() ? Ticket() : *share.waiting.begin();
                  return std::tuple(share.waiting.empty(), first.priority, share.running,
                                    share.time_used, first.number);
                })->second;
  ++next.running;
  virtual_time_ = std::max(virtual_time_, next.time_used);
  return *next.waiting.begin();
}

void FairShare::Finish(const std::string& project, std::chrono::nanoseconds spent) {
  const auto share = shares_.find(project);
  --share->second.running;
  share->second.time_used += spent;
  ForgetIfIdle(share);
}

void FairShare::ForgetIfIdle(Shares::iterator share) {
  if (share->second.running == 0 && share->second.waiting.empty()) shares_.erase(share);
}

}  // namespace shadercache
