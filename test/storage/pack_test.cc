#include <algorithm>

#include "storage/compression.h"
#include "storage/pack/decompress.h"
#include "storage/pack/reader.h"
#include "storage/pack/transcoding.h"
#include "storage/pack/writer.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using pack::OpenError;

std::string Damaged(std::string bytes) {
  bytes[Below(bytes.size())] ^= static_cast<char>(1 + Below(255));
  return bytes;
}

TEST(TranscodingTest, GivesBackAnyBytesAndReadsAnyWithoutHarm) {
  std::vector<std::string> modules;
  for (const fs::path& path : ModulesIn(SOURCE_DIR "/test/cases")) {
    if (fs::file_size(path) < 8192) modules.push_back(ReadFile(path));
  }
  ExpectProperty(500, [&] {
    std::string module = modules[Below(modules.size())];
    for (size_t changes = Below(4); changes > 0; --changes) module = Damaged(module);
    if (Below(8) == 0) module.resize(Below(module.size()));
    std::string back;
    const std::string coded = pack::Transcode(module);
    RC_ASSERT(coded.size() <= pack::MaxTranscodedBytes(module.size()));
    RC_ASSERT(pack::Untranscode(coded, module.size(), back));
    RC_ASSERT(back == module);
    RC_ASSERT(module.empty() || !pack::Untranscode(coded, module.size() - 1, back));
    pack::Untranscode(Damaged(coded), module.size(), back);
    RC_ASSERT(back.size() <= module.size());
  });
}

TEST(TranscodingTest, RefusesAPendingIdThatIsFurtherBackThanAnyEncoderLooks) {
  const auto varint = [](size_t value) {
    return std::string{static_cast<char>(value | 0x80), static_cast<char>(value >> 7)};
  };
  constexpr size_t kIds = 2000;
  for (const size_t back : {pack::kMaxPendingSearched - 1, pack::kMaxPendingSearched}) {
    // A header, and one instruction that names many ids and then defines one of them.
    const std::string tokens =
        std::string(6, '\0') + varint(kIds + 2) +
        std::string(kIds, static_cast<char>(pack::Token::kForward)) +
        varint(back << pack::kTokenBits | static_cast<size_t>(pack::Token::kPendingDefinition));
    std::string module;
    EXPECT_EQ(pack::Untranscode(varint(tokens.size()) + tokens + std::string(kIds, '\2'),
                                pack::kMaxShaderBytes, module),
              back < pack::kMaxPendingSearched);
  }
}

TEST(DecompressTest, TakesMemoryForWhatAFrameHoldsAndNotForWhatItClaims) {
  // A header that claims 48 MiB, and a last block of one byte.
  const std::string liar("\x28\xb5\x2f\xfd\xa0\0\0\0\x03\x09\0\0x", 13);
  std::string out;
  EXPECT_FALSE(pack::Decompress(liar, nullptr, out));
  EXPECT_EQ(out.size(), 1 << 20);

  std::string large;
  for (int i = 0; large.size() < 5 << 20; ++i) large += std::to_string(i);
  const std::string frame = Compress(large);
  EXPECT_FALSE(pack::Decompress(frame, nullptr, out, large.size() - 1));
  ASSERT_TRUE(pack::Decompress(frame, nullptr, out, large.size()));
  EXPECT_TRUE(out == large);
}

// Plain, and compressed.
class PackTest : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    for (int i = 0; i < 40; ++i) {
      // The last ten repeat earlier shaders, five of them under the same request id too.
      const std::string number = std::to_string(i);
      shaders_.push_back({"größe/" + number + ".spv", Digest::Of(std::to_string(i % 35)),
                          NumberedShader(i % 35 % 30)});
    }
  }

  std::string Written() const {
    return pack::Write(shaders_, Digest::Of("tools"), GetParam()).value();
  }
  auto Open(const std::string& bytes) {
    return pack::Reader::Open(WriteFile(folder_ / std::to_string(++files_), bytes));
  }

  std::vector<pack::Shader> shaders_;
  TempDir folder_;
  int files_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, PackTest, ::testing::Bool());

TEST_P(PackTest, FindsEachShaderByNameAndByRequestId) {
  const auto reader = std::get<0>(Open(Written()));
  EXPECT_EQ(reader->size(), 35);
  EXPECT_EQ(reader->Names()->size(), 40);
  EXPECT_EQ(reader->fingerprint(), Digest::Of("tools").view());
  std::string buffer;
  for (const pack::Shader& shader : shaders_) {
    const uint32_t entry = reader->FindByName(shader.name).value();
    EXPECT_EQ(reader->FindById(shader.request_id.view()), entry);
    const std::string_view bytes = reader->Read(entry, buffer).value();
    EXPECT_EQ(bytes, shader.bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(bytes.data()) % 4, 0);
  }
  EXPECT_EQ(reader->FindByName("0.spv"), std::nullopt);
  EXPECT_EQ(reader->FindById(Digest::Of("other").view()), std::nullopt);
  EXPECT_EQ(reader->Read(35, buffer), std::nullopt);
}

TEST_P(PackTest, IsTheSameInAnyOrderAndMayBeEmptyOrTiny) {
  const std::string first = Written();
  std::ranges::reverse(shaders_);
  EXPECT_EQ(Written(), first);
  shaders_.resize(1);
  std::string buffer;
  EXPECT_EQ(std::get<0>(Open(Written()))->Read(0, buffer).has_value(), true);
  shaders_.clear();
  EXPECT_THAT(*std::get<0>(Open(Written()))->Names(), ::testing::IsEmpty());
}

TEST_P(PackTest, RefusesShadersThatCannotBeToldApart) {
  shaders_.push_back(shaders_.front());
  EXPECT_THAT(pack::Write(shaders_, {}, GetParam()),
              FailsWith(absl::StatusCode::kInvalidArgument, "repeated"));
  shaders_.back() = {"new", shaders_.front().request_id, "other bytes"};
  EXPECT_THAT(pack::Write(shaders_, {}, GetParam()),
              FailsWith(absl::StatusCode::kInvalidArgument, "different shader"));
}

TEST_P(PackTest, SaysWhyAFileCannotBeOpened) {
  std::string bytes = Written();
  EXPECT_EQ(std::get<1>(pack::Reader::Open(folder_ / "absent")), OpenError::kUnreadable);
  EXPECT_EQ(std::get<1>(Open(NumberedShader(0))), OpenError::kNotAPack);
  EXPECT_EQ(std::get<1>(Open(bytes.substr(0, 9))), OpenError::kDamaged);
  EXPECT_EQ(std::get<1>(Open(bytes.substr(0, bytes.size() - 1))), OpenError::kDamaged);
  ++bytes[offsetof(pack::Header, version)];
  EXPECT_EQ(std::get<1>(Open(bytes)), OpenError::kNewerVersion);
}

TEST_P(PackTest, AFrameThatClaimsATerabyteIsGivenNoRoom) {
  const std::string magic = "\x28\xb5\x2f\xfd";
  std::string bytes = Written();
  const std::string claim("\xe0\0\0\0\0\0\1\0\0", 9);
  bytes.replace(bytes.find(magic) + magic.size(), claim.size(), claim);
  EXPECT_EQ(std::get<0>(Open(bytes))->Names(), std::nullopt);
}

TEST_P(PackTest, NoFlippedByteIsEverServed) {
  const std::string whole = Written();
  int lost = 0;
  ExpectProperty(300, [&] {
    const auto opened = Open(Damaged(whole));
    if (opened.index() != 0) return;
    const pack::Reader& reader = *std::get<0>(opened);
    std::string buffer;
    for (const pack::Shader& shader : shaders_) {
      for (const std::optional<uint32_t> entry :
           {reader.FindByName(shader.name), reader.FindById(shader.request_id.view())}) {
        const std::optional<std::string_view> bytes =
            entry ? reader.Read(*entry, buffer) : std::nullopt;
        if (bytes) RC_ASSERT(*bytes == shader.bytes);
        lost += bytes ? 0 : 1;
      }
    }
  });
  EXPECT_GT(lost, 100);
}

}  // namespace
}  // namespace shadercache::testing
