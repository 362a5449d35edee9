// Descriptions of pipelines: as the layer writes them, the command scans them and a builder reads
// them.

#include <random>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/cli/prewarm/capture_entry.h"
#include "client/layer/outbox.h"
#include "client/layer/recorder.h"
#include "client/library/local_parts.h"
#include "compiler/native/json_reader.h"
#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"
#include "proto/vulkan/key_features.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;
using vulkan::HandleType;
using vulkan::Member;
using vulkan::Structure;
using Json = nlohmann::json;

// A handle is its own name.
class SameNames final : public vulkan::References {
 public:
  uint64_t NameOf(HandleType type, const void* place) override {
    const uint64_t name = vulkan::LoadNumber(place, sizeof(name));
    if (name != 0) used.emplace_back(type, name);
    return name;
  }
  std::string_view ConversionOf(const VkSamplerYcbcrConversionInfo& /*info*/) override {
    return "{}";
  }
  void NoteUnknownLink(VkStructureType type) override { ADD_FAILURE() << type; }

  std::vector<cli::ObjectName> used;
};

// Makes JSON of any structure, with random values, lengths and links.
class RandomInfo {
 public:
  explicit RandomInfo(unsigned seed) : random_(seed) {}

  Json Of(const Structure& structure, bool has_chain) {
    const size_t length = 1 + random_() % 3;
    Json json = Json::object();
    for (const Member& member : structure.members) {
      if (member.type != Member::Type::kChain) json[member.name] = ValueOf(member, length);
    }
    for (const Member& member : structure.members) {
      if (member.shape == Member::Shape::kArray)
        json[structure.members[member.count].name] = length;
      if (member.shape == Member::Shape::kBitArray) json[structure.members[member.count].name] = 32;
    }
    for (const Structure& link : vulkan::kStructures) {
      if (!has_chain || !link.is_link || random_() % 8 != 0) continue;
      json["pNext"].push_back(Of(link, false));
      json["pNext"].back()["sType"] = link.type;
    }
    return structure.is_bare_list ? json[structure.members.back().name] : json;
  }

 private:
  Json ValueOf(const Member& member, size_t length) {
    if (member.type == Member::Type::kText) return "a \"name\"\\ é\n";
    if (member.type == Member::Type::kBytes) return std::array{"AQ==", "AQI=", "AQID"}[length - 1];
    if (member.shape == Member::Shape::kValue || member.shape == Member::Shape::kPointer)
      return ElementOf(member);
    Json list;
    const size_t count = member.shape == Member::Shape::kArray        ? length
                         : member.shape == Member::Shape::kFixedArray ? member.count
                                                                      : 1;
    while (list.size() < count) list.push_back(ElementOf(member));
    return list;
  }

  Json ElementOf(const Member& member) {
    const uint64_t bits = random_() >> (64 - 8 * std::min<int>(member.size, 8));
    switch (member.type) {
      case Member::Type::kStructure:
        return Of(vulkan::kStructures[member.detail], false);
      case Member::Type::kHandle:
        return absl::StrCat(absl::Hex(bits, absl::kZeroPad16));
      case Member::Type::kFloat:
        return static_cast<int16_t>(bits) / 8.0;
      case Member::Type::kSigned:
        return static_cast<int32_t>(bits);
      default:
        return member.type == Member::Type::kPipelineFlags ? bits & ~vulkan::kDroppedPipelineFlags
                                                           : bits;
    }
  }

  std::mt19937_64 random_;
};

// The writer adds members that are only for Fossilize.
Json WithoutBases(Json json) {
  if (json.is_object()) {
    json.erase("basePipelineHandle");
    json.erase("basePipelineIndex");
  }
  for (size_t i = 0; json.is_structured() && i < json.size(); ++i) {
    Json& inner = *std::next(json.begin(), static_cast<ptrdiff_t>(i));
    inner = WithoutBases(inner);
  }
  return json;
}

absl::StatusOr<uint64_t> HandleOfName(HandleType /*type*/, uint64_t name) { return name; }

constexpr std::array kRoots = {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                               VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                               VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                               VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                               VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO_2,
                               VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                               VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                               VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR};

TEST(DescriptionTest, AnyCreateInfoIsWrittenAsItWasReadAndScansToWhatItUses) {
  for (unsigned seed = 0; seed < 160; ++seed) {
    SCOPED_TRACE(seed);
    const VkStructureType type = kRoots[seed % kRoots.size()];
    const Json given = RandomInfo(seed).Of(*vulkan::FindStructure(type), true);
    native::JsonReader reader(HandleOfName);
    const absl::StatusOr<void*> info = reader.Read(type, given.dump());
    ASSERT_THAT(info, IsOk());
    SameNames names;
    const std::string written = vulkan::WriteJson(*info, {}, names);
    ASSERT_EQ(Json::diff(given, WithoutBases(Json::parse(written))), Json::array());

    const std::string payload = R"({"samplers": { "1f" : )" + written + R"(}, "version": 6})";
    const cli::CapturedObject scanned = cli::ScanObject(payload).value();
    EXPECT_EQ(scanned.name, 0x1f);
    EXPECT_EQ(scanned.json, written);
    EXPECT_EQ(scanned.uses, names.used);
  }
}

TEST(DescriptionTest, WhatIsReadFromADamagedTextCanBeWalkedWhole) {
  int refused = 0;
  int taken = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const VkStructureType type = kRoots[seed % kRoots.size()];
    Json flat = RandomInfo(seed).Of(*vulkan::FindStructure(type), seed % 4 == 0).flatten();
    const std::array<Json, 5> others = {1 << 30, -1, "text", nullptr, 0};
    *std::next(flat.begin(), static_cast<ptrdiff_t>(random() % flat.size())) =
        others[random() % others.size()];
    const std::string text = flat.unflatten().dump();
    EXPECT_FALSE(cli::ScanObject(R"({"samplers":{"1":)" + text.substr(0, random() % text.size())));
    native::JsonReader reader(HandleOfName);
    const absl::StatusOr<void*> info = reader.Read(type, text);
    ++(info.ok() ? taken : refused);
    SameNames names;
    EXPECT_TRUE(!info.ok() || Json::accept(vulkan::WriteJson(*info, {}, names)));
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(taken, 100);
}

TEST(DescriptionTest, AnArchivesFirstEntryGivesBackTheApplicationAndItsFeatures) {
  VkPhysicalDeviceVulkan13Features core{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .robustImageAccess = VK_TRUE,
      .dynamicRendering = VK_TRUE};
  const VkPhysicalDeviceRobustness2FeaturesEXT more{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
      .pNext = &core,
      .nullDescriptor = VK_TRUE};
  const VkPhysicalDeviceFeatures first{.robustBufferAccess = VK_TRUE, .geometryShader = VK_TRUE};
  const v1::DeviceSetup setup =
      vulkan::SetupOf(VK_MAKE_API_VERSION(0, 1, 3, 250),
                      VkDeviceCreateInfo{.pNext = &more, .pEnabledFeatures = &first});
  EXPECT_THAT(setup.features(),
              ElementsAre("nullDescriptor", "robustBufferAccess", "robustImageAccess"));
  EXPECT_EQ(setup.api_version(), VK_API_VERSION_1_3);

  v1::PipelineApplication application;
  application.set_name("Süß \"2\"");
  application.set_engine_name("engine");
  application.set_engine_version(7);
  const v1::RecordPipelinesRequest read =
      cli::ReadApplication(vulkan::ApplicationEntryOf(application, setup)).value();
  EXPECT_EQ(read.application().SerializeAsString(), application.SerializeAsString());
  EXPECT_EQ(read.setup().SerializeAsString(), setup.SerializeAsString());
  EXPECT_FALSE(cli::ReadApplication(R"({"applicationInfo":{"engineName":3}})"));
}

class RecorderTest : public ::testing::Test {
 protected:
  RecorderTest() { AddModule(1, 0xaaaa); }

  void AddModule(uint64_t handle, uint32_t code) {
    recorder_.objects().Add(HandleType::kModule, handle,
                            recorder_.objects().Describe(VkShaderModuleCreateInfo{
                                .codeSize = sizeof(code), .pCode = &code}));
  }
  void Make(VkResult result = VK_SUCCESS) {
    auto* const made = std::bit_cast<VkPipeline>(uint64_t{result == VK_SUCCESS});
    recorder_.AddPipelines(std::span<const VkComputePipelineCreateInfo>(&info_, 1), &made, result);
  }

  layer::Recorder recorder_{false, [] {}};
  VkComputePipelineCreateInfo info_{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .module = std::bit_cast<VkShaderModule>(uint64_t{1}),
                .pName = "main"}};
};

TEST_F(RecorderTest, APipelineIsKnownByItsContentsAndNotByItsHandlesOrHowItIsAwaited) {
  info_.flags = VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT;
  Make(VK_PIPELINE_COMPILE_REQUIRED);
  EXPECT_THAT(recorder_.Take(), SizeIs(1));

  AddModule(2, 0xaaaa);
  const VkPipelineCreationFeedbackCreateInfo feedback{
      VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO};
  info_.pNext = &feedback;
  info_.flags = 0;
  info_.stage.module = std::bit_cast<VkShaderModule>(uint64_t{2});
  Make();
  EXPECT_THAT(recorder_.Take(), IsEmpty());

  recorder_.objects().Remove(HandleType::kModule, 2);
  AddModule(2, 0xbbbb);
  Make(VK_ERROR_OUT_OF_HOST_MEMORY);
  EXPECT_THAT(recorder_.Take(), IsEmpty());
  Make();
  EXPECT_THAT(recorder_.Take(), SizeIs(1));
}

TEST_F(RecorderTest, AHandleThatWasGivenTwiceLastsUntilItsSecondDestruction) {
  AddModule(1, 0xaaaa);
  for (const bool is_known : {true, false}) {
    recorder_.objects().Remove(HandleType::kModule, 1);
    EXPECT_EQ(recorder_.objects().Find(HandleType::kModule, 1) != nullptr, is_known);
  }
}

TEST_F(RecorderTest, CountsAndNamesWhatItCannotRecord) {
  const VkBaseInStructure future{static_cast<VkStructureType>(1'999'000'000)};
  info_.pNext = &future;
  Make();
  const uint8_t byte = 7;
  const VkPipelineShaderStageModuleIdentifierCreateInfoEXT identifier{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_MODULE_IDENTIFIER_CREATE_INFO_EXT, nullptr, 1, &byte};
  info_.pNext = nullptr;
  info_.stage.pNext = &identifier;
  info_.stage.module = VK_NULL_HANDLE;
  Make(VK_PIPELINE_COMPILE_REQUIRED);
  Make();
  EXPECT_THAT(recorder_.Take(), IsEmpty());
  EXPECT_THAT(recorder_.unrecorded(),
              ElementsAre(::testing::Pair("a chain has the unknown sType 1999000000", 1),
                          ::testing::Pair("a shader was given only by its module identifier", 1)));
}

TEST(OutboxTest, KeepsItsOrderAndDropsWhatIsSentOrDamaged) {
  const TempDir folder;
  for (const char* id : {"a", "b", "a", "c", "d"}) {
    v1::RecordPipelinesRequest request;
    request.add_pipelines()->set_id(id);
    ASSERT_TRUE(layer::Outbox(folder.path()).Add(request));
  }
  WriteFile(*std::set<fs::path>(fs::directory_iterator(folder.path()), {}).rbegin(), "damaged");
  std::string sent;
  const auto send = [&](const v1::RecordPipelinesRequest& request) {
    sent += request.pipelines(0).id();
    return sent == "ab" ? absl::UnavailableError("down") : absl::OkStatus();
  };
  EXPECT_FALSE(layer::Outbox(folder.path()).Drain(send).ok());
  EXPECT_THAT(layer::Outbox(folder.path()).Drain(send), IsOk());
  EXPECT_EQ(sent, "abbc");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(LocalPartsTest, TheGameThatRanLongestAgoMakesRoom) {
  const TempDir folder;
  const auto parts_of = [&](const std::string& game) {
    v1::ListPartsRequest request;
    request.set_application(game);
    return library::LocalParts({folder.path(), 250, "server"}, request);
  };
  const auto run = [&](const std::string& game, const std::string& letters) {
    std::vector<v1::CachePart> listed;
    for (const char letter : letters) {
      listed.emplace_back().set_xxh3(Xxh3(std::string(100, letter)));
      listed.back().mutable_digest()->set_size_bytes(100);
    }
    for (const fs::path& other : fs::directory_iterator(folder.path()))
      last_write_time(other, last_write_time(other) - std::chrono::minutes(1));
    library::LocalParts parts = parts_of(game);
    parts.KeepOnly(listed);
    for (size_t i = 0; i < listed.size(); ++i) {
      if (!parts.Read(listed[i])) parts.Write(listed[i], std::string(100, letters[i]));
    }
  };
  for (const char* game : {"one", "two", "one", "three"}) run(game, "a");
  EXPECT_THAT(parts_of("one").List(), SizeIs(1));
  EXPECT_THAT(parts_of("two").List(), IsEmpty());

  run("three", "bcd");
  EXPECT_THAT(parts_of("three").List(), SizeIs(2));
  EXPECT_THAT(parts_of("one").List(), IsEmpty());
}

}  // namespace
}  // namespace shadercache::testing
