#include "client/rpc/channel_set.h"

#include <algorithm>

#include <absl/container/inlined_vector.h>

namespace shadercache {
namespace {

// A host that is switched off does not refuse a connection, so only a timeout detects it.
constexpr std::chrono::seconds kWaitBeforeNextDaemon(1);
constexpr std::chrono::milliseconds kPauseAfterDown(250);

}  // namespace

void ChannelSet::Reconnect(size_t index) {
  slots_[index] = {servers_.daemons[index].Connect(), Now() + kWaitBeforeNextDaemon};
  std::erase_if(channels_, [](const auto& channel) { return channel.expired(); });
  channels_.push_back(slots_[index].channel);
}

std::shared_ptr<GrpcChannel> ChannelSet::Choose() {
  for (size_t i = 0; slots_.size() > 1 && i < slots_.size(); ++i) {
    std::atomic<Deadline>& down_until = servers_.daemons[i].down_until;
    const auto& [channel, wait_until] = slots_[i];
    const Deadline now = Now();
    if (channel != nullptr && !channel->takes_calls()) {
      if (!channel->has_connected()) down_until = now + kPauseAfterDown;
      slots_[i] = {};
    }
    if (channel == nullptr) {
      if (now < down_until.load()) continue;
      Reconnect(i);
      channel->Advance();
    }
    if (channel->has_connected()) {
      down_until = Deadline();
      return channel;
    }
    if (down_until.load() != Deadline()) continue;
    if (channel->takes_calls() && now < wait_until) {
      choose_again_at_ = wait_until;
      return nullptr;
    }
    down_until = now + kPauseAfterDown;
  }
  // With no daemon up, a call on this channel at least learns why.
  if (slots_[0].channel == nullptr || !slots_[0].channel->takes_calls()) Reconnect(0);
  return slots_[0].channel;
}

void ChannelSet::Wait(Deadline deadline, const Waker* waker) {
  absl::InlinedVector<std::shared_ptr<GrpcChannel>, 2> channels;
  absl::InlinedVector<PollItem, 3> items;
  deadline = std::min(deadline, std::exchange(choose_again_at_, Deadline::max()));
  for (const std::weak_ptr<GrpcChannel>& each : channels_) {
    std::shared_ptr<GrpcChannel> channel = each.lock();
    if (channel == nullptr) continue;
    items.push_back(channel->poll_item());
    deadline = std::min(deadline, channel->wake_time());
    channels.push_back(std::move(channel));
  }
  if (waker != nullptr) items.push_back({waker->handle()});
  const Deadline start = Now();
  Poll({items.data(), items.size()}, deadline);
  const Deadline now = Now();
  if (waker != nullptr && items.back().is_ready) waker->Clear();
  for (size_t i = 0; i < channels.size(); ++i) {
    if (items[i].is_ready || channels[i]->wake_time() <= now || items[i].handle < 0)
      channels[i]->Advance(now - start);
    if (channels[i]->has_connected() && !servers_.has_answered) servers_.has_answered = true;
  }
  // A daemon that is shutting down waits for its connections to close.
  std::erase_if(idle_lookups_, [](const auto& call) { return call->is_finished(); });
  for (Slot& slot : slots_) {
    if (slot.channel != nullptr && slot.channel->has_connected() && !slot.channel->takes_calls())
      slot = {};
  }
}

void ChannelSet::CatchUp() {
  for (const Slot& slot : slots_) {
    if (slot.channel != nullptr) slot.channel->Advance();
  }
}

std::unique_ptr<Call> ChannelSet::TakeLookupCall(const std::shared_ptr<GrpcChannel>& channel) {
  while (!idle_lookups_.empty()) {
    std::unique_ptr<Call> call = std::move(idle_lookups_.back());
    idle_lookups_.pop_back();
    if (&call->channel() == channel.get() && !call->is_finished() && !call->has_message())
      return call;
  }
  return std::make_unique<Call>(channel, "/shadercache.v1.ShaderCache/KeepLookingUp");
}

}  // namespace shadercache
