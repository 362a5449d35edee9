#include "server/cache/answer.h"

namespace shadercache {

Answer Answer::From(ResolvedEntry found, const Decision& decision, v1::VerifyPolicy policy) {
  absl::Status error;
  if (decision.action == Action::kRefuse) error = FromProto(*RefusalFor(found.Merged(), policy));
  return {std::move(error), std::move(found), decision.selection};
}

v1::MissReason Answer::miss_reason() const {
  if (miss_cause == v1::MISS_CAUSE_UNSPECIFIED) return found.named().entry().miss();
  v1::MissReason reason;
  reason.set_cause(miss_cause);
  return reason;
}

}  // namespace shadercache
