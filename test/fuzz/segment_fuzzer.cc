#include <cstdlib>

#include "storage/local/segment.h"
#include "test/fuzz/scratch_file.h"

// A file of the local cache. Whatever is in it, a value that is added reads back as it was.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shadercache;
  using local::Segment;
  // No mutation would get past the checksum of these.
  constexpr size_t kFixedBytes = 40;
  if (size < kFixedBytes) return -1;
  static const testing::ScratchFile file;
  if (Segment::Create(file.path(), size, /*epoch=*/1, /*log_position=*/0)) std::abort();
  file.Overwrite(kFixedBytes,
                 {reinterpret_cast<const char*>(data) + kFixedBytes, size - kFixedBytes});
  std::error_code error;
  const std::unique_ptr<Segment> segment = Segment::Open(file.path(), error);
  if (segment == nullptr) return 0;

  std::vector<local::Key> keys;
  segment->WithdrawIf([&](const local::Segment::Record& record) {
    const local::Names& names = *record.names;
    keys.push_back(names.key);
    return keys.size() % 4 == 0;
  });
  for (const local::Key& key : keys) {
    if (const auto record = segment->Find(key)) segment->CountHit(*record);
  }
  segment->TakeHits([](const Segment::Record& record, uint32_t) { Digest::Of(record.value); });

  const local::Names added{.key = {Digest::Of({reinterpret_cast<const char*>(data), size})}};
  const bool was_added = segment->Append(added, "value", error);
  const std::optional<Segment::Record> found = segment->Find(added.key);
  if (found ? found->value != "value" : was_added) std::abort();
  return 0;
}
