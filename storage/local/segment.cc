#include "storage/local/segment.h"

#include <bit>
#include <cstdlib>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "storage/random_identity.h"

namespace shadercache::local {
namespace {

// The last byte is the version.
constexpr std::array<char, 8> kMagic = {'S', 'C', 'L', 'O', 'C', 'A', 'L', '1'};
constexpr uint64_t kAlignment = 8;
constexpr uint64_t kBytesPerSlot = 512;
// The table's size is limited, since a caller with a deadline may have to write a new one.
constexpr uint64_t kMaxSlots = 1 << 19;
// A table that is at most half full has no longer runs, unless it is damaged.
constexpr uint32_t kMaxProbes = 128;

// Values of `Header::sealed`.
constexpr uint64_t kSealed = 1;
constexpr uint64_t kDeleted = 2;

// A slot is half of its key's hash, and then its record's offset in units of `kAlignment`.
constexpr uint64_t kEmpty = 0;
constexpr uint64_t kWithdrawn = 1;
constexpr uint64_t kOffsetMask = 0xffffffff;

static_assert(std::atomic_ref<uint64_t>::is_always_lock_free, "processes share these");

uint64_t Load(uint64_t& shared) { return std::atomic_ref(shared).load(std::memory_order_acquire); }
void Store(uint64_t& shared, uint64_t value) {
  std::atomic_ref(shared).store(value, std::memory_order_release);
}

uint64_t Aligned(uint64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }
uint32_t SlotsFor(uint64_t bytes) {
  return std::bit_floor(std::min(bytes / kBytesPerSlot, kMaxSlots));
}

uint64_t HashOf(const Key& key) {
  uint64_t parts[2];
  std::memcpy(&parts[0], key.input.view().data(), sizeof(uint64_t));
  std::memcpy(&parts[1], key.profile.view().data(), sizeof(uint64_t));
  return parts[0] ^ parts[1];
}

uint64_t ChecksumOf(const Names& names, std::string_view value) {
  return XXH3_64bits_withSeed(value.data(), value.size(), XXH3_64bits(&names, sizeof(names)));
}

template <typename Struct>
std::string_view BytesOf(const Struct& each) {
  return {reinterpret_cast<const char*>(&each), sizeof(each)};
}

}  // namespace

struct alignas(kAlignment) Segment::Header {
  std::array<char, 8> magic = kMagic;
  uint64_t file_bytes = 0;
  uint64_t epoch = 0;
  uint64_t identity = 0;
  // Covers the members above, which never change.
  uint64_t checksum = 0;
  uint64_t sealed = 0;
  uint64_t log_position = 0;
  // No byte before this is ever written again, and no record after it is trusted.
  uint64_t end = 0;
  uint64_t slots_used = 0;

  uint64_t Checksum() const { return XXH3_64bits(this, offsetof(Header, checksum)); }
  static uint64_t RecordsOffset(uint64_t bytes) {
    return sizeof(Header) + SlotsFor(bytes) * sizeof(uint64_t);
  }
};

struct Segment::RecordHead {
  uint64_t checksum;
  uint64_t value_bytes;
  Names names;
};

std::error_code Segment::Create(const std::filesystem::path& path, uint64_t bytes, uint64_t epoch,
                                uint64_t log_position) {
  Header header{.file_bytes = bytes,
                .epoch = epoch,
                .identity = RandomIdentity(),
                .log_position = log_position,
                .end = Header::RecordsOffset(bytes)};
  header.checksum = header.Checksum();
  // The table is written through the mapping, where a full disk would crash, so it is allocated
  // now.
  std::string start(BytesOf(header));
  start.resize(header.end);
  const std::filesystem::path temporary = std::filesystem::path(path).replace_extension("draft");
  std::error_code error = platform::MappedFile::Create(temporary, start, bytes);
  if (!error) error = platform::MoveOver(temporary, path, platform::kPatienceWithScanner);
  if (error) platform::Remove(temporary);
  return error;
}

std::unique_ptr<Segment> Segment::Open(const std::filesystem::path& path, std::error_code& error) {
  auto file = platform::MappedFile::Open(path, platform::MappedFile::Access::kReadAndWrite, error);
  if (file == nullptr || file->bytes().size() < kBytesPerSlot) return nullptr;
  const uint64_t bytes = file->bytes().size();
  auto& header = *reinterpret_cast<Header*>(file->writable());
  const uint64_t end = Load(header.end);
  if (header.magic != kMagic || header.checksum != header.Checksum() ||
      header.file_bytes != bytes || end < Header::RecordsOffset(bytes) || end > bytes ||
      end != Aligned(end)) {
    return nullptr;
  }
  std::unique_ptr<Segment> segment(new Segment(std::move(file)));
  if (segment->uses_ != nullptr) return segment;
  error = std::make_error_code(std::errc::not_enough_memory);
  return nullptr;
}

void Segment::Delete(const std::filesystem::path& path) {
  std::error_code in_use;
  if (const auto segment = Open(path, in_use)) Store(segment->header_.sealed, kDeleted);
  platform::Remove(path);
}

void Segment::RemoveIfDeleted(const std::filesystem::path& path) {
  std::error_code in_use;
  std::unique_ptr<Segment> segment = Open(path, in_use);
  if (segment == nullptr || !segment->deleted()) return;
  segment.reset();
  platform::Remove(path);
}

// calloc takes no memory for the pages that are never used.
Segment::Segment(std::unique_ptr<platform::MappedFile> file)
    : file_(std::move(file)),
      header_(*reinterpret_cast<Header*>(file_->writable())),
      slots_(SlotsFor(bytes())),
      uses_(static_cast<uint32_t*>(std::calloc(slots_, sizeof(uint32_t))), std::free) {}

bool Segment::CouldHold(uint64_t bytes, std::string_view value) {
  return Header::RecordsOffset(bytes) + Aligned(sizeof(RecordHead) + value.size()) <= bytes;
}

uint64_t Segment::identity() const { return header_.identity; }
uint64_t Segment::epoch() const { return header_.epoch; }
bool Segment::sealed() const { return Load(header_.sealed) != 0; }
bool Segment::deleted() const { return Load(header_.sealed) == kDeleted; }

void Segment::Seal() {
  uint64_t open = 0;
  std::atomic_ref(header_.sealed).compare_exchange_strong(open, kSealed);
}

uint64_t Segment::log_position() const { return Load(header_.log_position); }

void Segment::SetLogPosition(uint64_t position, bool after_withdrawing) {
  if (after_withdrawing && !file_->Flush(Header::RecordsOffset(bytes()))) return;
  Store(header_.log_position, position);
}

std::atomic_ref<uint64_t> Segment::Slot(uint32_t number) const {
  return std::atomic_ref(reinterpret_cast<uint64_t*>(&header_ + 1)[number]);
}

std::optional<Segment::Record> Segment::RecordAt(uint32_t number) const {
  const uint64_t offset = (Slot(number).load(std::memory_order_acquire) & kOffsetMask) * kAlignment;
  const uint64_t end = std::min(Load(header_.end), bytes());
  if (offset < sizeof(Header) || offset + sizeof(RecordHead) > end) return std::nullopt;
  const auto* head = reinterpret_cast<const RecordHead*>(file_->bytes().data() + offset);
  const uint64_t size = head->value_bytes;
  if (size > end - offset - sizeof(RecordHead)) return std::nullopt;
  return Record{
      &head->names, {reinterpret_cast<const char*>(head + 1), static_cast<size_t>(size)}, number};
}

std::optional<Segment::Record> Segment::Find(const Key& key) {
  const uint64_t hash = HashOf(key);
  for (uint32_t probe = 0; probe < kMaxProbes; ++probe) {
    const uint32_t number = (hash + probe) & (slots_ - 1);
    const uint64_t slot = Slot(number).load(std::memory_order_relaxed);
    if (slot == kEmpty) break;
    if ((slot ^ hash) > kOffsetMask) continue;
    const std::optional<Record> record = RecordAt(number);
    if (!record || record->names->key != key) continue;
    const std::atomic_ref uses(uses_.get()[number]);
    if (uses.load(std::memory_order_relaxed) != 0) return record;
    const auto* head = reinterpret_cast<const RecordHead*>(record->value.data()) - 1;
    if (head->checksum != ChecksumOf(head->names, record->value)) continue;
    uint32_t unchecked = 0;
    uses.compare_exchange_strong(unchecked, 1, std::memory_order_relaxed);
    return record;
  }
  return std::nullopt;
}

// A crash at any point leaves either no trace of the record, or some room that nothing uses.
bool Segment::Append(const Names& names, std::string_view value, std::error_code& error) {
  const uint64_t offset = Load(header_.end);
  const uint64_t size = Aligned(sizeof(RecordHead) + value.size());
  if (offset > bytes() || size > bytes() - offset || Load(header_.slots_used) >= slots_ / 2)
    return false;
  const uint64_t hash = HashOf(names.key);
  for (uint32_t probe = 0; probe < kMaxProbes; ++probe) {
    const std::atomic_ref slot = Slot((hash + probe) & (slots_ - 1));
    if (slot.load() != kEmpty) continue;
    std::string record(BytesOf(RecordHead{ChecksumOf(names, value), value.size(), names}));
    error = file_->Write(offset, record.append(value));
    if (error) return false;
    Store(header_.slots_used, Load(header_.slots_used) + 1);
    Store(header_.end, offset + size);
    slot.store((hash & ~kOffsetMask) | offset / kAlignment, std::memory_order_release);
    return true;
  }
  return false;
}

void Segment::Withdraw(const Record& record) { Slot(record.slot).store(kWithdrawn); }

bool Segment::WithdrawIf(const std::function<bool(const Record&)>& matches) {
  bool withdrew = false;
  for (uint32_t number = 0; number < slots_; ++number) {
    if (Slot(number).load(std::memory_order_relaxed) <= kWithdrawn) continue;
    // After a power cut a slot can point past the end, at a record that must not come back.
    if (const std::optional<Record> record = RecordAt(number); record && !matches(*record))
      continue;
    Slot(number).store(kWithdrawn);
    withdrew = true;
  }
  return withdrew;
}

void Segment::CountHit(const Record& record) {
  std::atomic_ref(uses_.get()[record.slot]).fetch_add(1);
  if (!has_hits_.load()) has_hits_.store(true);
}

void Segment::TakeHits(const std::function<void(const Record&, uint32_t hits)>& take) {
  if (!has_hits_.exchange(false)) return;
  for (uint32_t number = 0; number < slots_; ++number) {
    const std::atomic_ref uses(uses_.get()[number]);
    if (uses.load() <= 1) continue;
    const uint32_t counted = uses.exchange(1);
    if (const std::optional<Record> record = RecordAt(number); record && counted > 1)
      take(*record, counted - 1);
  }
}

}  // namespace shadercache::local
