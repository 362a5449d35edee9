#include "server/lists/entry_names.h"

#include <map>

#include "base/status_macros.h"
#include "server/cache/entry_index.h"

namespace shadercache {
namespace {

RecordNames CopyOfNames(std::span<const Label* const> labels) {
  RecordNames names;
  for (const Label* label : labels) names.push_back({*label->project, std::string(label->name)});
  return names;
}

bool IsWorthAdding(const RecordName& name, const RecordNames& known) {
  if (std::ranges::count(known, name.project, &RecordName::project) == 0)
    return known.size() < 2 * kNamesOfAnEntry;
  return !name.name.empty() && known.size() < kNamesOfAnEntry &&
         std::ranges::count(known, name) == 0;
}

struct NewNames {
  RecordNames listed;
  RecordNames asked;
};

absl::Status AddNames(const Digest& key, const NewNames& added, Transaction& transaction) {
  // The table may be behind an eviction or a purge.
  ASSIGN_OR_RETURN(const std::optional<IndexEntry> indexed, transaction.IndexEntryOf(key));
  if (!indexed) return absl::OkStatus();
  ASSIGN_OR_RETURN(RecordNames names, transaction.NamesOf(key));
  if (names.empty()) names = added.listed;
  for (const RecordName& name : added.asked) {
    if (IsWorthAdding(name, names)) names.push_back(name);
  }
  return transaction.SetNames(key, names);
}

}  // namespace

absl::Status StoreNewNames(std::span<const internal::RequestRecord> requests,
                           const ShaderTable& shaders, Store& store) {
  std::map<Digest, NewNames> added;
  for (const internal::RequestRecord& request : requests) {
    const std::optional<Digest> key = Digest::FromBytes(request.key());
    const ShaderTable::Row* const row = key ? shaders.Find(entry_index::TagOf(*key)) : nullptr;
    if (row == nullptr) continue;
    RecordName name{request.project(), request.name()};
    RecordNames listed = CopyOfNames(shaders.NamesOf(*row));
    if (!IsWorthAdding(name, listed)) continue;
    NewNames& names = added[*key];
    names.listed = std::move(listed);
    names.asked.push_back(std::move(name));
  }
  if (added.empty()) return absl::OkStatus();
  return store.Change([&](Transaction& transaction) -> absl::Status {
    for (const auto& [key, names] : added) RETURN_IF_ERROR(AddNames(key, names, transaction));
    return absl::OkStatus();
  });
}

}  // namespace shadercache
