#include "server/pipelines/part_set.h"

#include <absl/strings/str_cat.h>

namespace shadercache {

Digest NameOfPart(const internal::PartRow& part) {
  std::string text =
      absl::StrCat("shadercache part 1\n", part.driver().SerializeAsString(),
                   part.data().digest().sha256(), part.swap_tools(), " ", part.exceeded(), "\n");
  for (const std::string& id : part.built()) text += id;
  for (const internal::PartRow::Failure& failure : part.failures()) text += "\n" + failure.id();
  return Digest::Of(text);
}

void PartSet::Add(const Digest& name, internal::PartRow part) {
  if (parts_.contains(name)) {
    parts_.at(name).set_written_at(part.written_at());
    return parts_.at(name).set_is_shared(part.is_shared());
  }
  Index(parts_[name] = std::move(part));
}

// Two daemons may have built the same pipeline, so the other parts are gone through again.
void PartSet::Remove(const Digest& name) {
  if (parts_.erase(name) == 0) return;
  outcomes_.clear();
  for (const auto& [other, part] : parts_) Index(part);
  first_unclaimed = 0;
}

void PartSet::Index(const internal::PartRow& part) {
  if (!IsCurrent(part)) return;
  for (const std::string& id : part.built()) outcomes_[Digest::Trusted(id)] = nullptr;
  for (const auto& failure : part.failures())
    outcomes_.try_emplace(Digest::Trusted(failure.id()), &failure.failure());
}

PartSet::Outcome PartSet::OutcomeOf(const Digest& pipeline) const {
  const auto found = outcomes_.find(pipeline);
  if (found == outcomes_.end()) return Outcome::kWaiting;
  return found->second == nullptr ? Outcome::kBuilt : Outcome::kFailed;
}

}  // namespace shadercache
