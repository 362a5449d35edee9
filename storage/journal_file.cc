#include "storage/journal_file.h"

#include "proto/identity/checksum.h"
#include "storage/rows.h"

namespace shadercache::journal_file {
namespace {

using rows::Pack;
using rows::Unpack;

// It is not UTF-8, so that no name can pass for the start of a record.
constexpr std::string_view kRecordMagic = "\xffSCJRNL\xfe";
// The magic and a checksum of all that follows them; then a size and the three numbers.
constexpr size_t kUncheckedBytes = 16;
constexpr size_t kHeaderBytes = kUncheckedBytes + 32;

Changes DecodeChanges(std::string_view bytes) {
  Changes changes;
  const auto take = [&](uint64_t size) {
    const std::string_view taken = bytes.substr(0, size);
    bytes.remove_prefix(taken.size());
    return taken;
  };
  while (!bytes.empty()) {
    const std::string_view sizes = take(16);
    std::optional<std::string>& value = changes[std::string(take(Unpack(sizes, 0)))];
    if (Unpack(sizes, 1) > 0) value = take(Unpack(sizes, 1) - 1);
  }
  return changes;
}

}  // namespace

std::string Encode(const Record& record) {
  std::string changes;
  for (const auto& [key, value] : record.changes)
    changes.append(Pack({key.size(), value ? value->size() + 1 : 0}))
        .append(key)
        .append(value.value_or(""));
  const std::string checked =
      Pack({changes.size(), record.number, record.snapshot_first, record.snapshot_last}) + changes;
  return std::string(kRecordMagic) + Pack({Xxh3(checked)}) + checked;
}

bool Decode(std::string_view bytes, std::map<uint64_t, Record>& records) {
  size_t end_of_sound = 0;
  for (size_t at = 0; (at = bytes.find(kRecordMagic, at)) != std::string_view::npos;) {
    const std::string_view rest = bytes.substr(at);
    const uint64_t size = Unpack(rest, 2);
    if (rest.size() < kHeaderBytes || size > rest.size() - kHeaderBytes ||
        Xxh3(rest.substr(kUncheckedBytes, kHeaderBytes - kUncheckedBytes + size)) !=
            Unpack(rest, 1)) {
      ++at;
      continue;
    }
    if (const uint64_t number = Unpack(rest, 3); !records.contains(number))
      records[number] = {number, Unpack(rest, 4), Unpack(rest, 5),
                         DecodeChanges(rest.substr(kHeaderBytes, size))};
    end_of_sound = at += kHeaderBytes + size;
  }
  return !bytes.empty() && end_of_sound == bytes.size();
}

}  // namespace shadercache::journal_file
