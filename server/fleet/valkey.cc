#include "server/fleet/valkey.h"

#include <absl/strings/str_cat.h>
#include <hiredis/hiredis.h>

#include "base/status_macros.h"

namespace shadercache {
namespace {

constexpr timeval kTimeout{.tv_sec = 2};

Valkey::Reply Convert(const redisReply& raw) {
  Valkey::Reply reply{.number = raw.integer};
  if (raw.str != nullptr) reply.text.assign(raw.str, raw.len);
  for (size_t i = 0; i < raw.elements; ++i) reply.parts.push_back(Convert(*raw.element[i]));
  return reply;
}

absl::StatusOr<Valkey::Reply> Exchange(redisContext& context,
                                       const std::vector<std::string>& command) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<void, void (*)(void*)> raw(
      redisCommandArgv(&context, words.size(), words.data(), sizes.data()), freeReplyObject);
  if (raw == nullptr) return absl::UnavailableError(context.errstr);
  const redisReply& answer = *static_cast<const redisReply*>(raw.get());
  Valkey::Reply reply = Convert(answer);
  if (answer.type != REDIS_REPLY_ERROR) return reply;
  const bool is_about_group =
      reply.text.starts_with("NOGROUP") || reply.text.starts_with("BUSYGROUP");
  // Such as a replica's or a full server's, after which another connection may do better.
  return is_about_group ? absl::FailedPreconditionError(reply.text)
                        : absl::UnavailableError(reply.text);
}

}  // namespace

const Valkey::Reply& Valkey::Reply::operator[](size_t index) const {
  static const Reply nil;
  return index < parts.size() ? parts[index] : nil;
}

Valkey::Valkey(Address address)
    : address_(std::move(address)),
      link_(absl::StrCat(address_.host, ":", address_.port),
            "daemons may repeat one another's work"),
      context_(nullptr, redisFree) {}

absl::StatusOr<Valkey::Context> Valkey::Open() const {
  Context context(redisConnectWithTimeout(address_.host.c_str(), address_.port, kTimeout),
                  redisFree);
  if (context->err != 0) return absl::UnavailableError(context->errstr);
  redisSetTimeout(context.get(), kTimeout);
  if (!address_.password.empty())
    RETURN_IF_ERROR(Exchange(*context, {"AUTH", address_.user.empty() ? "default" : address_.user,
                                        address_.password})
                        .status());
  RETURN_IF_ERROR(Exchange(*context, {"PING"}).status());
  return context;
}

void Valkey::Connect() {
  if (link_.is_up()) return;
  absl::StatusOr<Context> opened = Open();
  const MutexLock lock(mutex_);
  if (opened.ok()) {
    context_ = std::move(*opened);
    ++generation_;
  }
  link_.Set(opened.status());
}

absl::StatusOr<Valkey::Reply> Valkey::Run(const std::vector<std::string>& command) {
  const MutexLock lock(mutex_);
  if (context_ == nullptr) return absl::UnavailableError("there is no connection");
  absl::StatusOr<Reply> reply = Exchange(*context_, command);
  if (absl::IsUnavailable(reply.status())) {
    context_ = nullptr;
    link_.Set(reply.status());
  }
  return reply;
}

}  // namespace shadercache
