#include "server/state/outbox.h"

#include "base/status_macros.h"
#include "storage/sortable_hex.h"

namespace shadercache {

void Outbox::SetListener(std::function<void()> on_directive) {
  const MutexLock lock(mutex_);
  on_directive_ = std::move(on_directive);
  if (const Journal::Rows waiting = journal_.List(kPrefix); !waiting.empty())
    last_id_ = ParseHex(waiting.back().first);
}

absl::Status Outbox::Commit(Journal::Changes changes,
                            std::span<const internal::Directive> directives, Origin origin) {
  const MutexLock lock(mutex_);
  if (on_directive_ == nullptr || origin == Origin::kFleet || directives.empty())
    return journal_.Write(changes);
  for (const internal::Directive& directive : directives)
    changes[kPrefix + SortableHex(++last_id_)] = directive.SerializeAsString();
  RETURN_IF_ERROR(journal_.Write(changes));
  on_directive_();
  return absl::OkStatus();
}

std::optional<Outbox::Item> Outbox::Oldest() const {
  const Journal::Rows rows = journal_.List(kPrefix, "", 1);
  return rows.empty() ? std::nullopt : std::optional(Item{rows[0].first, rows[0].second});
}

absl::Status Outbox::Remove(const Item& item) {
  return journal_.Write({{kPrefix + item.id, std::nullopt}});
}

}  // namespace shadercache
