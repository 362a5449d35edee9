#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <map>
#include <thread>

#include "storage/local/cache.h"
#include "storage/local/shared_cap.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

using local::Cache;

constexpr uint64_t kCap = 256 << 10;
constexpr uint64_t kEpoch = 7;

local::Names NamesOf(size_t number) {
  const auto name = [&](const char* kind) { return Digest::Of(kind + std::to_string(number)); };
  return {{name("input"), Digest::Of("profile")}, name("request"), name("key")};
}

std::string ValueOf(size_t number) {
  std::string value;
  while (value.size() < 500 + number * 331 % 3000)
    value += Digest::Of(std::to_string(number)).hex();
  return value;
}

bool Put(Cache& cache, size_t number, uint64_t head = 0) {
  return cache.Put(NamesOf(number), ValueOf(number), {kEpoch, head});
}

// Throws if it has another's value.
bool Has(Cache& cache, size_t number) {
  const std::optional<Cache::Hit> hit = cache.Find(NamesOf(number).key);
  if (hit && hit->value != ValueOf(number)) throw std::runtime_error("a wrong value was served");
  return hit.has_value();
}

class LocalCacheTest : public ::testing::Test {
 protected:
  std::vector<fs::path> Segments() const {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::directory_iterator(path_)) {
      if (file.filename() != "lock" && file.filename() != "shadercache-cap") files.push_back(file);
    }
    std::ranges::sort(files);
    return files;
  }

  uint64_t FileBytes() const {
    uint64_t bytes = 0;
    for (const fs::path& file : Segments()) bytes += fs::file_size(file);
    return bytes;
  }

  // Runs `action` while the file cannot be opened, as when a program on Windows holds it.
  void WhileInUse(const fs::path& file, const std::function<void()>& action) const {
    fs::rename(file, folder_ / "held");
    WriteFile(file / "a folder cannot be mapped or removed", "");
    action();
    fs::remove_all(file);
    fs::rename(folder_ / "held", file);
  }

  TempDir folder_;
  const std::string path_ = folder_ / "cache";
  Cache cache_{path_, kCap};
  // As another process would have it.
  Cache other_{path_, kCap};
};

TEST_F(LocalCacheTest, OthersSeeWhatOnePutsAndWithdraws) {
  EXPECT_FALSE(Has(other_, 1));
  ASSERT_TRUE(Put(cache_, 1) && Put(cache_, 2));
  EXPECT_TRUE(Has(other_, 1));
  cache_.ApplyLog({kEpoch, 0}, {kEpoch, 3}, {{NamesOf(1).request_id}});
  EXPECT_FALSE(Has(other_, 1));
  EXPECT_TRUE(Has(other_, 2));
  EXPECT_EQ(other_.Position()->number, 3);
}

TEST_F(LocalCacheTest, RefusesAnAnswerThatIsOlderThanTheLogItHasFollowed) {
  ASSERT_TRUE(Put(cache_, 1, 2));
  cache_.ApplyLog({kEpoch, 2}, {kEpoch, 3}, {{NamesOf(2).request_id}});
  EXPECT_FALSE(Put(other_, 2, 2));
  EXPECT_FALSE(Has(cache_, 2));
  EXPECT_TRUE(Put(other_, 2, 3));
}

TEST_F(LocalCacheTest, AnotherLogEmptiesIt) {
  for (const local::LogPosition head : {local::LogPosition{kEpoch + 1, 9}, {kEpoch, 4}}) {
    ASSERT_TRUE(Put(cache_, 1, 5));
    ASSERT_TRUE(Has(other_, 1));
    cache_.ApplyLog({kEpoch, 5}, head, {});
    EXPECT_FALSE(Has(other_, 1));
  }
}

TEST_F(LocalCacheTest, ASegmentThatMissedTheLogServesNothingUntilItHasCaughtUp) {
  ASSERT_TRUE(Put(cache_, 1) && Put(cache_, 2));
  const local::Withdrawn first{{NamesOf(1).request_id}};
  WhileInUse(Segments().at(0), [&] {
    ASSERT_EQ(other_.Position(), Cache::kUnknownPosition);
    other_.ApplyLog(Cache::kUnknownPosition, {kEpoch, 1}, {});
  });
  EXPECT_FALSE(Has(other_, 1) || Has(other_, 2));
  EXPECT_FALSE(Put(other_, 3, 0) || Put(other_, 3, 1));
  other_.ApplyLog(other_.Position().value(), {kEpoch, 1}, first);
  EXPECT_FALSE(Has(other_, 1));
  EXPECT_TRUE(Has(other_, 2));
}

TEST_F(LocalCacheTest, NoSegmentThatWasInUseBringsBackWhatWasWithdrawn) {
  constexpr size_t kValues = 40;
  const local::Withdrawn all_by_id = [] {
    local::Withdrawn withdrawn;
    for (size_t i = 0; i < kValues; ++i) withdrawn.request_ids.insert(NamesOf(i).request_id);
    return withdrawn;
  }();
  // Single withdrawals, another store, and a store that has gone back to a backup.
  for (const local::LogPosition head :
       {local::LogPosition{kEpoch, 6}, {kEpoch + 1, 5}, {kEpoch, 4}}) {
    for (size_t held = 0; held < 3; ++held) {
      fs::remove_all(path_);
      Cache writer(path_, kCap);
      for (size_t number = 0; number < kValues; ++number) ASSERT_TRUE(Put(writer, number, 5));
      Cache reader(path_, kCap);
      WhileInUse(Segments().at(held),
                 [&] { reader.ApplyLog(reader.Position().value(), head, all_by_id); });
      reader.Position();
      for (size_t number = 0; number < kValues; ++number)
        ASSERT_FALSE(Has(reader, number)) << head.number << " " << held;
    }
  }
}

TEST_F(LocalCacheTest, RunningOutOfFilesIsNotTakenForAnEmptyFolder) {
  ASSERT_TRUE(Put(cache_, 1));
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const std::optional<local::LogPosition> position = other_.Position();
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(position, Cache::kUnknownPosition);
}

TEST_F(LocalCacheTest, AHeadThatWasAskedForEarlierUndoesNoLaterOne) {
  ASSERT_TRUE(Put(cache_, 1));
  const Cache::Clock::time_point earlier = Cache::Clock::now();
  other_.ApplyLog(Cache::kUnknownPosition, {kEpoch, 1}, {});
  other_.ApplyLog(Cache::kUnknownPosition, {kEpoch, 0}, {}, earlier);
  EXPECT_FALSE(Has(other_, 1));
}

TEST_F(LocalCacheTest, StaysUnderItsCapAndKeepsWhatIsInUse) {
  ASSERT_TRUE(Put(cache_, 0) && Put(cache_, 1));
  const Cache::Hit held = cache_.Find(NamesOf(1).key).value();
  for (size_t number = 2; number < 600; ++number) {
    ASSERT_TRUE(Put(other_, number));
    ASSERT_LE(FileBytes(), kCap);
    if (number % 10 != 0) continue;
    ASSERT_TRUE(Has(cache_, 0)) << number;
    cache_.TakeHits();
  }
  EXPECT_FALSE(Has(cache_, 1));
  EXPECT_EQ(held.value, ValueOf(1));
  EXPECT_FALSE(cache_.Put(NamesOf(1), std::string(kCap / 2, 'x'), {kEpoch}));
}

TEST_F(LocalCacheTest, OneWithNoCapOfItsOwnKeepsToTheFolders) {
  ASSERT_TRUE(Put(cache_, 0));
  Cache unopinionated(path_, 0);
  for (size_t number = 1; number < 200; ++number) ASSERT_TRUE(Put(unopinionated, number));
  EXPECT_EQ(FileBytes(), kCap);
}

TEST_F(LocalCacheTest, CountsHitsOnceByTheDaemonsKey) {
  ASSERT_TRUE(Put(cache_, 1) && Put(cache_, 2));
  ASSERT_TRUE(Has(cache_, 2) && Has(cache_, 2) && Has(other_, 2));
  EXPECT_THAT(cache_.TakeHits(), ElementsAre(std::pair(NamesOf(2).daemon_key, 2)));
  EXPECT_THAT(cache_.TakeHits(), ElementsAre());
}

TEST_F(LocalCacheTest, AStoppedWriterHoldsUpNeitherReadingNorWithdrawing) {
  ASSERT_TRUE(Put(cache_, 1) && Put(cache_, 2));
  platform::FileLock lock;
  ASSERT_EQ(lock.TryAcquire(path_ + "/lock"), platform::FileLock::Outcome::kHeld);
  EXPECT_FALSE(Put(other_, 3));
  other_.ApplyLog({kEpoch, 0}, {kEpoch, 1}, {{NamesOf(1).request_id}});
  EXPECT_FALSE(Has(cache_, 1));
  EXPECT_TRUE(Has(other_, 2));
  EXPECT_EQ(other_.Position()->number, 0);
}

TEST_F(LocalCacheTest, WorksOnAfterItsFolderIsDeletedAndDoesWithoutOne) {
  ASSERT_TRUE(Put(cache_, 1));
  fs::remove_all(path_);
  EXPECT_EQ(cache_.Position(), std::nullopt);
  EXPECT_TRUE(Put(cache_, 2) && Has(other_, 2));

  std::vector<std::string> causes;
  Cache impossible(WriteFile(folder_ / "a file", "") + "/cache", kCap,
                   [&](const std::string& cause) { causes.push_back(cause); });
  EXPECT_FALSE(Put(impossible, 1) || Put(impossible, 2) || Has(impossible, 1));
  EXPECT_THAT(causes, ElementsAre("Not a directory"));
}

TEST_F(LocalCacheTest, NeverServesAWithdrawnValueWhateverTheOrder) {
  ExpectProperty(30, [&] {
    fs::remove_all(path_);
    std::array<Cache, 2> caches = {Cache(path_, Cache::kMinBytes), Cache(path_, Cache::kMinBytes)};
    std::vector<size_t> log;
    // Each value is the length that the log had when it was fetched.
    for (int step = 0; step < 300; ++step) {
      Cache& cache = caches[Below(2)];
      const size_t number = Below(20);
      const size_t choice = Below(10);
      if (choice == 0) log.push_back(number);
      if (choice == 1) cache.TakeHits();
      if (const size_t head = log.size() - Below(std::min<size_t>(log.size(), 2) + 1); choice > 4)
        cache.Put(NamesOf(number), std::to_string(head) + std::string(1500, ' '), {kEpoch, head});
      const std::optional<local::LogPosition> from = cache.Position();
      if (choice == 2 && from) {
        absl::flat_hash_set<Digest> ids;
        for (size_t i = from->number; i < log.size(); ++i) ids.insert(NamesOf(log[i]).request_id);
        cache.ApplyLog(*from, {kEpoch, log.size()}, {ids});
        RC_ASSERT(cache.Position()->number == log.size());
      }
      const std::optional<Cache::Hit> hit = cache.Find(NamesOf(number).key);
      for (size_t i = hit ? std::stoul(std::string(hit->value)) : SIZE_MAX;
           hit && i < cache.Position()->number; ++i)
        RC_ASSERT(log[i] != number);
    }
  });
}

TEST_F(LocalCacheTest, DamageCostsOnlyMissesAndIsMended) {
  constexpr size_t kValues = 40;
  ExpectProperty(150, [&] {
    fs::remove_all(path_);
    {
      Cache before(path_, kCap);
      for (size_t number = 0; number < kValues; ++number) Put(before, number);
    }
    const std::vector<fs::path> files = Segments();
    const fs::path& victim = files[Below(files.size())];
    std::string bytes = ReadFile(victim);
    // In the header, the table, or anywhere.
    const size_t at = Below(std::array<size_t, 3>{72, 1100, bytes.size()}[Below(3)]);
    const size_t kind = Below(4);
    const size_t run = std::min(1 + Below(4096), bytes.size() - at);
    if (kind == 0) bytes[at] ^= static_cast<char>(1 << Below(8));
    if (kind == 1) bytes.resize(at);
    if (kind > 1) bytes.replace(at, run, run, kind == 2 ? '\0' : '\xff');
    WriteFile(victim, bytes);

    Cache after(path_, kCap);
    std::map<size_t, Cache::Hit> held;
    for (size_t number = 0; number < kValues; ++number) {
      if (Has(after, number)) held[number] = *after.Find(NamesOf(number).key);
    }
    if (const auto from = after.Position()) after.ApplyLog(*from, {kEpoch, 0}, {});
    for (size_t number = 0; number < kValues; ++number) {
      if (!Has(after, number)) Put(after, number);
      RC_ASSERT(Has(after, number));
    }
    for (const auto& [number, hit] : held) RC_ASSERT(hit.value == ValueOf(number));
  });
}

TEST_F(LocalCacheTest, SurvivesWritersThatAreKilledInMidWrite) {
  constexpr size_t kValues = 300;
  const auto start_writer = [&](size_t first) {
    const pid_t child = fork();
    if (child != 0) return child;
    Cache own(path_, kCap);
    for (size_t number = first;; ++number) Put(own, number % kValues);
  };
  size_t hits = 0;
  for (size_t round = 0; round < 40; ++round) {
    const std::array writers = {start_writer(round), start_writer(round + kValues / 2)};
    std::this_thread::sleep_for(std::chrono::microseconds(round * 137));
    for (const pid_t writer : writers) {
      for (size_t number = 0; number < kValues; ++number)
        EXPECT_NO_THROW(hits += Has(cache_, number));
      kill(writer, SIGKILL);
      waitpid(writer, nullptr, 0);
    }
    ASSERT_TRUE(Put(cache_, kValues + round) && Has(other_, kValues + round));
  }
  EXPECT_GT(hits, 0);
  EXPECT_LE(FileBytes(), kCap + kCap / 4);
}

TEST(LocalCacheCapTest, OneCapCoversEveryServerAndNothingElseInTheFolder) {
  const TempDir folder;
  const std::string unrelated = WriteFile(folder / "saves/1.shaders", std::string(kCap, 'x'));
  for (int port = 0; port < 6; ++port) {
    // A later client with no cap of its own takes the first one's.
    Cache cache(local::FolderOfServer(folder.path(), "host:" + std::to_string(port)),
                port == 0 ? kCap : 0);
    for (size_t number = 0; number < 50; ++number) ASSERT_TRUE(Put(cache, number));
    EXPECT_TRUE(Has(cache, 0));
  }
  uint64_t bytes = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder.path()))
    bytes +=
        file.path().extension() == ".shaders" && file.path() != unrelated ? file.file_size() : 0;
  EXPECT_LE(bytes, kCap);
  EXPECT_TRUE(fs::exists(unrelated));
  EXPECT_FALSE(fs::exists(local::FolderOfServer(folder.path(), "host:0")));
  Cache previous(local::FolderOfServer(folder.path(), "host:4"), 0);
  EXPECT_TRUE(Has(previous, 49));
}

TEST(LocalCacheCapTest, ServersWithFewShadersEvictNothingFromOneWithMany) {
  const TempDir folder;
  constexpr uint64_t kLargerCap = 4 << 20;
  constexpr size_t kMany = 800;
  Cache busy(local::FolderOfServer(folder.path(), "busy:1"), kLargerCap);
  for (size_t number = 0; number < kMany; ++number) ASSERT_TRUE(Put(busy, number));
  for (int port = 0; port < 8; ++port) {
    Cache quiet(local::FolderOfServer(folder.path(), "quiet:" + std::to_string(port)), 0);
    ASSERT_TRUE(Put(quiet, 0));
  }
  for (size_t number = 0; number < kMany; ++number) ASSERT_TRUE(Has(busy, number)) << number;

  Cache fresh(local::FolderOfServer(folder.path(), "fresh:1"), 0);
  EXPECT_TRUE(fresh.Put(NamesOf(0), std::string(kLargerCap / 5, 'x'), {kEpoch}));
}

}  // namespace
}  // namespace shadercache::testing
