#pragma once

#include "server/cache/serving_policy.h"

namespace shadercache {

/// How one request ends: with a module of an entry, or an error.
struct Answer {
  /// For a decision that is final.
  static Answer From(ResolvedEntry found, const Decision& decision, v1::VerifyPolicy policy);

  /// For one that has an entry, and was no hit.
  v1::MissReason miss_reason() const;

  absl::Status error;
  /// For an error, it is set if that is a stored refusal.
  ResolvedEntry found;
  Selection selection;
  /// Holds the selection's reason, where that is not the entry's.
  std::shared_ptr<const std::string> own_reason;
  /// Empty for a miss.
  std::optional<Tier> hit_in;
  /// Set for a miss whose entry was there, and needed more work.
  v1::MissCause miss_cause = v1::MISS_CAUSE_UNSPECIFIED;
  /// Why the entry that was made for this request is not in the store.
  absl::Status store_error;
};

/// Waits for answers. A caller that has gone simply lets go of it.
class AnswerSink {
 public:
  virtual ~AnswerSink() = default;

  /// From any thread. It must not block, or call the dispatcher.
  virtual void Deliver(uint32_t index, Answer answer) = 0;
};

}  // namespace shadercache
