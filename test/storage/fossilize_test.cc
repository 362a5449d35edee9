#include "storage/fossilize.h"

#include <random>

#include <absl/strings/str_cat.h>

#include "test/support/checks.h"
#include "test/support/fossilize.h"

namespace shadercache::testing {
namespace {

// Each module, or "!" and its error; and last the archive's own error, if it has one.
std::vector<std::string> Read(const std::string& bytes) {
  std::istringstream archive(bytes);
  std::vector<std::string> found;
  const absl::Status status = fossilize::ReadModules(
      archive, [&](const std::string&, const absl::StatusOr<std::string>& module) {
        found.push_back(module.value_or(absl::StrCat("!", module.status().message())));
        return absl::OkStatus();
      });
  if (!status.ok()) found.push_back(absl::StrCat("!", status.message()));
  return found;
}

TEST(FossilizeTest, WhereverItIsCutOffTheWholeModulesBeforeAreRead) {
  ExpectProperty(100, [] {
    std::string archive = FozHeader();
    std::vector<std::pair<size_t, std::string>> ends;
    for (uint64_t hash = 0; hash < 4; ++hash) {
      const auto words = *rc::gen::resize(100, rc::gen::arbitrary<std::vector<uint32_t>>());
      const std::string module(reinterpret_cast<const char*>(words.data()), 4 * words.size());
      archive += FozEntry(6, hash, "a pipeline") + FozModule(hash, module, Below(2) == 1);
      ends.emplace_back(archive.size(), module);
    }
    archive.resize(archive.size() - Below(archive.size() - 15));
    std::vector<std::string> whole;
    for (const auto& [end, module] : ends) {
      if (end <= archive.size()) whole.push_back(module);
    }
    RC_ASSERT(Read(archive) == whole);
  });
}

TEST(FossilizeTest, TakesBase64AndTheFirstOfDuplicates) {
  EXPECT_THAT(Read(FozHeader(5) + FozEntry(4, 1, R"({"shaderModules":{"1":{"code":"b25lLg=="}}})") +
                   FozModule(1, "two.")),
              ElementsAre("one."));
}

TEST(FossilizeTest, ADamagedModuleCostsOnlyItself) {
  std::string flipped = FozModule(1, "one.");
  flipped.back() ^= 1;
  const std::string overlong =
      R"({"shaderModules":{"2":{"varintOffset":0,"varintSize":9,"codeSize":4}}})";
  EXPECT_THAT(
      Read(FozHeader() + flipped + FozEntry(4, 2, overlong) +
           FozEntry(4, 3, std::string(100'000, '[')) + FozModule(4, "four")),
      ElementsAre(HasSubstr("checksum"), HasSubstr("sizes"), HasSubstr("malformed"), "four"));
}

// Modules, with a pipeline between each two, in both formats.
struct SampleArchive {
  struct Entry {
    size_t begin;
    size_t end;
    // Empty for a pipeline.
    std::string module;
  };

  SampleArchive(std::mt19937& random, bool last_is_deflated) {
    for (uint64_t hash = 1; hash <= 4; ++hash) {
      const bool deflate = (hash % 2 == 0) == last_is_deflated;
      if (hash > 1) Add(FozEntry(6, hash, "a pipeline", deflate), "");
      std::string module(4 * (1 + random() % 20), '\0');
      std::ranges::generate(module, [&] { return 'a' + random() % 26; });
      Add(FozModule(hash, module, deflate), module);
    }
  }

  void Add(const std::string& entry, const std::string& module) {
    entries.push_back({bytes.size(), bytes.size() + entry.size(), module});
    bytes += entry;
  }

  // `damaged` differs from the archive only in what were the bytes from `begin` to before `end`.
  // Every module outside those must be read, and one within must be read right or be reported.
  ::testing::AssertionResult Survives(const std::string& damaged, size_t begin, size_t end) const {
    std::vector<std::string> found = Read(damaged);
    const size_t errors = std::erase_if(found, [](const auto& each) { return each[0] == '!'; });
    for (const Entry& entry : entries) {
      if (entry.module.empty() || std::erase(found, entry.module) == 1) continue;
      if (errors == 0 || entry.end <= begin || entry.begin >= end) {
        return ::testing::AssertionFailure()
               << "damage from " << begin << " to " << end << " lost the module at " << entry.begin
               << ", with " << errors << " errors";
      }
    }
    return ::testing::AssertionResult(found.empty()) << "a wrong module, for damage at " << begin;
  }

  std::string bytes = FozHeader();
  std::vector<Entry> entries;
};

TEST(FossilizeTest, AnyFlippedBitCostsAtMostItsOwnModuleAndIsReported) {
  std::mt19937 random(1);
  for (const bool last_is_deflated : {false, true}) {
    const SampleArchive archive(random, last_is_deflated);
    for (size_t at = FozHeader().size(); at < archive.bytes.size(); ++at) {
      for (int bit = 0; bit < 8; ++bit) {
        std::string damaged = archive.bytes;
        damaged[at] ^= static_cast<char>(1 << bit);
        ASSERT_TRUE(archive.Survives(damaged, at, at + 1)) << "bit " << bit;
      }
    }
  }
}

TEST(FossilizeTest, EachRegionZeroedOverwrittenOrRemovedCostsOnlyItsOwnModules) {
  std::mt19937 random(2);
  for (const bool last_is_deflated : {false, true}) {
    const SampleArchive archive(random, last_is_deflated);
    for (size_t at = FozHeader().size(); at < archive.bytes.size(); ++at) {
      const size_t size = std::min<size_t>(1 + random() % 200, archive.bytes.size() - at);
      std::string noise(size, '\0');
      std::ranges::generate(noise, std::ref(random));
      for (const std::string& fill : {std::string(size, '\0'), noise}) {
        const std::string damaged = std::string(archive.bytes).replace(at, size, fill);
        ASSERT_TRUE(archive.Survives(damaged, at, at + size));
      }
      // The format cannot show that whole entries are missing, or tell a gap in the last from a
      // cut.
      const size_t gap = 1 + size % 50;
      if (at + gap > archive.entries.back().begin) continue;
      ASSERT_TRUE(archive.Survives(std::string(archive.bytes).erase(at, gap), at, at + gap));
    }
  }
}

TEST(FossilizeTest, ALengthThatEndsAtALaterEntryHidesNoModuleEvenWithoutChecksums) {
  constexpr size_t kLengthAt = 40;
  constexpr size_t kChecksumAt = 48;
  for (const bool deflate : {false, true}) {
    std::string pipeline = FozEntry(6, 1, "a pipeline", deflate);
    const std::string hidden = FozModule(1, "one.");
    const uint32_t length = pipeline.size() - 56 + hidden.size();
    pipeline.replace(kLengthAt, 4, reinterpret_cast<const char*>(&length), 4);
    pipeline.replace(kChecksumAt, 4, 4, '\0');
    EXPECT_THAT(Read(absl::StrCat(FozHeader(), pipeline, hidden, FozModule(2, "two."))),
                ElementsAre(HasSubstr("length"), "one.", "two."));
  }
}

TEST(FossilizeTest, ADamagedPipelineIsNoFailureAndADamagedModuleGivesWayToItsDuplicate) {
  std::string pipeline = FozEntry(6, 1, "a pipeline");
  std::string module = FozModule(1, "one.");
  pipeline.back() ^= 1;
  module.back() ^= 1;
  EXPECT_THAT(Read(FozHeader() + pipeline + module + FozModule(1, "one.")),
              ElementsAre(HasSubstr("checksum"), "one."));
}

TEST(FossilizeTest, ASizeMustBeAWholeNumber) {
  for (const char* size : {"1e25", "0.5", "-1"}) {
    const std::string description = absl::StrCat(
        R"({"shaderModules":{"1":{"varintOffset":0,"varintSize":0,"codeSize":)", size, "}}}");
    EXPECT_THAT(Read(FozHeader() + FozEntry(4, 1, description)),
                ElementsAre(HasSubstr("malformed")));
  }
}

TEST(FossilizeTest, SaysWhatItCannotRead) {
  EXPECT_THAT(Read(""), ElementsAre(HasSubstr("not a Fossilize archive")));
  EXPECT_THAT(Read(FozHeader(7)), ElementsAre(HasSubstr("version 7")));
  EXPECT_THAT(Read(FozHeader() + FozModule(1, "one.") + std::string(99, '?')),
              ElementsAre("one.", HasSubstr("99 bytes cannot be read")));
}

}  // namespace
}  // namespace shadercache::testing
