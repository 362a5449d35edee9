#include "server/pipelines/pipeline_farm.h"

#include <random>

#include "proto/conversions.h"
#include "proto/identity/checksum.h"
#include "proto/pipeline_descriptions.h"
#include "test/server/fakes/fake_driver.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

constexpr uint64_t kSecondsInADay = 86'400;

// A daemon with fake builders.
class PipelineDaemon {
 public:
  explicit PipelineDaemon(const std::vector<std::string>& targets, MemoryBucket* bucket = nullptr,
                          size_t builders = 1)
      : daemon({.bucket = bucket, .pipelines = WithBuilders(driver.FarmOf(targets), builders)}) {}

  PipelineFarm& farm() const { return daemon.core().pipelines; }

  // By target, once none waits on this daemon's own.
  std::map<std::string, v1::PipelineProgress> Settle() const {
    std::map<std::string, v1::PipelineProgress> rows;
    Await("the pipelines", [&] {
      rows.clear();
      for (const v1::PipelineProgress& row :
           farm().Progress([](const auto&) { return true; }, PipelineFarm::Freshness::kProbed))
        rows.try_emplace(row.target(), row);
      return std::ranges::all_of(rows, [](const auto& row) {
        return row.second.waiting() == 0 || row.second.elsewhere() || row.first.empty();
      });
    });
    return rows;
  }

  std::map<std::string, v1::PipelineProgress> Play(const std::vector<std::string>& texts,
                                                   const v1::DeviceSetup& setup = {}) const {
    EXPECT_EQ(farm().Record(RecordingOf(texts, setup)).value().ByteSizeLong(), 0);
    return Settle();
  }

  v1::ListPartsRequest ListFor(const std::string& target, bool swapped = false) const {
    v1::ListPartsRequest request;
    request.set_application("game");
    *request.mutable_driver() = driver.DriverOf(target);
    request.set_swapped(swapped);
    return request;
  }

  // What a client finds in the parts.
  std::multiset<std::string> Served(const std::string& target, bool swapped = false) const {
    std::multiset<std::string> texts;
    for (const v1::CachePart& part : farm().catalog().ListParts(ListFor(target, swapped))) {
      const absl::StatusOr<std::string> data =
          farm().catalog().ReadPart(ListFor(target, swapped), NameOf(part.digest()));
      if (!data.ok()) continue;
      EXPECT_EQ(Xxh3(*data), part.xxh3());
      texts.merge(FakeDriver::TextsIn(*data));
    }
    return texts;
  }

  void AgeAfter(uint64_t days) {
    driver.now += days * kSecondsInADay;
    const std::string own = driver.DriverOf("deck").SerializeAsString();
    const auto is_a_target = [&](const std::string&, const v1::VulkanDriver& other) {
      return other.SerializeAsString() == own;
    };
    ASSERT_THAT(farm().catalog().Age(is_a_target, [](uint64_t) { return false; }), IsOk());
  }

  FakeDriver driver;
  TestDaemon daemon;

 private:
  static PipelineFarm::Options WithBuilders(PipelineFarm::Options options, size_t builders) {
    options.builders = builders;
    return options;
  }
};

std::vector<std::string> MessagesOf(const v1::PipelineProgress& row) {
  std::vector<std::string> messages;
  for (const v1::PipelineFailure& failure : row.failures()) messages.push_back(failure.message());
  return messages;
}

TEST(PipelineFarmTest, BuildsEachOnceForEveryTargetInTheOrderOfFirstUse) {
  PipelineDaemon studio({"deck", "pc"});
  studio.Play({"menu", "level", "menu"});
  studio.Play({"boss", "level"});
  studio.daemon.Restart();
  const auto rows = studio.Play({"menu", "credits"});
  for (const char* target : {"deck", "pc"}) {
    EXPECT_THAT(studio.driver.Attempts(target), ElementsAre("menu", "level", "boss", "credits"));
    EXPECT_THAT(studio.Served(target), UnorderedElementsAre("menu", "level", "boss", "credits"));
    EXPECT_EQ(rows.at(target).built(), 4);
    EXPECT_EQ(rows.at(target).device(), std::string("GPU of ") + target);
  }
  EXPECT_THAT(studio.Served("console"), IsEmpty());
}

TEST(PipelineFarmTest, AsksOnlyForWhatItLacks) {
  const PipelineDaemon studio({"deck"});
  v1::RecordPipelinesRequest request = RecordingOf({"old", "new"});
  request.clear_modules();
  EXPECT_THAT(studio.farm().Record(request).value().modules_wanted(),
              ElementsAre(Digest::Of("module").bytes()));
  EXPECT_THAT(studio.Settle(), IsEmpty());

  studio.Play({"old"});
  for (v1::RecordedPipeline& pipeline : *request.mutable_pipelines()) pipeline.clear_objects();
  const v1::RecordPipelinesResponse wanted = studio.farm().Record(request).value();
  EXPECT_THAT(wanted.descriptions_wanted(), ElementsAre(1));
  EXPECT_THAT(wanted.modules_wanted(), IsEmpty());
}

TEST(PipelineFarmTest, RefusesAMalformedRecordingWhole) {
  const PipelineDaemon studio({"deck"});
  using Request = v1::RecordPipelinesRequest;
  const std::map<std::string, std::function<void(Request&)>> faults = {
      {"does not match its id",
       [](Request& r) { r.mutable_pipelines(1)->mutable_objects(1)->set_content("forged"); }},
      {"32 bytes", [](Request& r) { r.mutable_pipelines(1)->set_id("short"); }},
      {"is malformed, or",
       [](Request& r) { r.mutable_pipelines(1)->mutable_objects()->RemoveLast(); }},
      {"application's name", [](Request& r) { r.clear_application(); }},
      {"setup is malformed", [](Request& r) { r.mutable_setup()->add_features("a,b"); }}};
  for (const auto& [message, spoil] : faults) {
    Request request = RecordingOf({"first", "second"});
    spoil(request);
    EXPECT_THAT(studio.farm().Record(request),
                FailsWith(absl::StatusCode::kInvalidArgument, message));
  }
  EXPECT_THAT(studio.Settle(), IsEmpty());
}

TEST(PipelineFarmTest, ABadPipelineFailsAloneAndIsNotTriedAgain) {
  PipelineDaemon studio({"deck"});
  const v1::PipelineProgress row =
      studio.Play({"a", "invalid", "b", "crash", "c", "hang", "poison", "d"}).at("deck");
  EXPECT_THAT(studio.Served("deck"), UnorderedElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(MessagesOf(row), ElementsAre("it is invalid", "the driver crashed", "the driver hung",
                                           "the driver crashed later"));
  EXPECT_EQ(row.failures(1).pipeline(),
            LabelOf(v1::PipelineObject::KIND_COMPUTE_PIPELINE, Xxh3("crash")));
  std::vector<std::string> attempts = studio.driver.Attempts("deck");
  const size_t before = attempts.size();

  studio.daemon.Restart();
  EXPECT_EQ(studio.Play({"crash", "hang"}).at("deck").failed(), 4);
  EXPECT_EQ(studio.driver.Attempts("deck"), attempts);

  ++studio.daemon.options.pipelines.catalog.limits_hash;
  studio.daemon.Restart();
  studio.Settle();
  EXPECT_THAT(std::span(attempts = studio.driver.Attempts("deck")).subspan(before),
              ElementsAre("hang"))
      << "the limits have changed";
}

TEST(PipelineFarmTest, ABuilderThatIsKilledFailsNoPipeline) {
  PipelineDaemon studio({"deck"});
  studio.driver.kills = 3;
  EXPECT_EQ(studio.Play({"a", "b"}).at("deck").built(), 2);
}

TEST(PipelineFarmTest, ServesExactlyTheGoodOnesWhateverFailsAmongThem) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    PipelineDaemon studio({"deck"}, nullptr, 1 + seed % 3);
    std::set<std::string> good;
    std::set<std::string> all;
    for (int run = 0; run < 3; ++run) {
      std::vector<std::string> texts(random() % 30);
      for (std::string& text : texts) {
        const std::array kinds = {"invalid", "crash", "hang", "poison", "good"};
        text = absl::StrCat(kinds[std::min<size_t>(random() % 16, 4)], random() % 40);
        all.insert(text);
        if (text.starts_with("good")) good.insert(text);
      }
      ASSERT_THAT(studio.farm().Record(RecordingOf(texts)), IsOk());
      if (random() % 2 == 0) studio.daemon.Restart();
    }
    EXPECT_EQ(studio.Settle().at("deck").failed(), all.size() - good.size());
    EXPECT_THAT(studio.Served("deck"), UnorderedElementsAreArray(good));
  }
}

TEST(PipelineFarmTest, ANewDriverGetsThemAllAndTheOldOnesPartsAgeOut) {
  PipelineDaemon studio({"deck"});
  studio.Play({"a", "crash"});
  studio.driver.version = 2;
  studio.daemon.Restart();
  EXPECT_EQ(studio.Settle().at("deck").built(), 1);
  EXPECT_THAT(studio.Served("deck"), ElementsAre("a"));

  const v1::ListPartsRequest old = [&] {
    v1::ListPartsRequest request = studio.ListFor("deck");
    *request.mutable_driver() = FakeDriver().DriverOf("deck");
    return request;
  }();
  studio.AgeAfter(29);
  EXPECT_THAT(studio.farm().catalog().ListParts(old), SizeIs(1));
  studio.AgeAfter(2);
  EXPECT_THAT(studio.farm().catalog().ListParts(old), IsEmpty());
  EXPECT_THAT(studio.Served("deck"), ElementsAre("a"));
}

TEST(PipelineFarmTest, AnOldBuildsPipelinesGoOnceTheGameIsPlayedWithoutThem) {
  PipelineDaemon studio({"deck"});
  studio.Play({"kept", "old 1", "old 2"});
  studio.AgeAfter(100);
  EXPECT_THAT(studio.Served("deck"), SizeIs(3)) << "nobody has played since";

  studio.Play({"kept", "new"});
  studio.AgeAfter(0);
  EXPECT_EQ(studio.Settle().at("deck").built(), 2);
  EXPECT_THAT(studio.Served("deck"), UnorderedElementsAre("kept", "new"));

  studio.AgeAfter(400);
  EXPECT_THAT(studio.Settle(), IsEmpty());
}

TEST(PipelineFarmTest, PartsStayFewWhenPipelinesComeOneAtATime) {
  const PipelineDaemon studio({"deck"});
  const std::vector<std::string> texts = NumberedTexts(0, 30);
  for (const std::string& text : texts) studio.Play({text});
  EXPECT_THAT(studio.farm().catalog().ListParts(studio.ListFor("deck")), SizeIs(17));
  EXPECT_THAT(studio.Served("deck"), UnorderedElementsAreArray(texts));
}

TEST(PipelineFarmTest, WhatIsEvictedIsNotListedAndIsBuiltAgainWhenItIsPlayed) {
  PipelineDaemon studio({"deck"});
  studio.daemon.options.max_bytes = 4 << 20;
  studio.daemon.Restart();
  studio.Play({"a"});
  for (const std::string& shader : NumberedTexts(0, 40, 100'000)) studio.daemon.Ask(shader);
  EXPECT_THAT(studio.farm().catalog().ListParts(studio.ListFor("deck")), IsEmpty());
  studio.Settle();
  studio.Play({"a"});
  EXPECT_THAT(studio.Served("deck"), ElementsAre("a"));
}

TEST(PipelineFarmTest, OneApplicationCannotReadAnothersPart) {
  const PipelineDaemon studio({"deck"});
  studio.Play({"a"});
  v1::ListPartsRequest request = studio.ListFor("deck");
  const Digest part = NameOf(studio.farm().catalog().ListParts(request).at(0).digest());
  EXPECT_FALSE(studio.farm().catalog().ReadPart(request, Digest::Of("module")).ok());
  request.set_application("other");
  EXPECT_THAT(studio.farm().catalog().ReadPart(request, part),
              FailsWith(absl::StatusCode::kNotFound, ""));
}

TEST(PipelineFarmTest, SwappedPipelinesAreApartAndAreBuiltAgainForNewTools) {
  PipelineDaemon studio({"deck"});
  v1::DeviceSetup swapping;
  swapping.set_swap(kBestEffort);
  studio.Play({"a"});
  studio.Play({"a"}, swapping);
  EXPECT_THAT(studio.Served("deck"), ElementsAre("a"));
  EXPECT_THAT(studio.Served("deck", true), ElementsAre("a swapped"));

  studio.daemon.options.tools_version = "2";
  studio.daemon.Restart();
  studio.Settle();
  EXPECT_THAT(studio.driver.Attempts("deck"), SizeIs(3));
  EXPECT_THAT(studio.Served("deck", true), ElementsAre("a swapped"));
}

TEST(PipelineFarmTest, ExportsAndServesAllPartsAsOneCache) {
  const PipelineDaemon studio({"deck"});
  v1::ExportPipelinesRequest request;
  request.set_application("game");
  request.set_target("deck");
  for (const char* text : {"a", "b", "c"}) {
    studio.Play({text});
    EXPECT_EQ(FakeDriver::TextsIn(studio.farm().Export(request).value()), studio.Served("deck"));
    EXPECT_EQ(FakeDriver::TextsIn(studio.farm().WholeCache(studio.ListFor("deck")).value()),
              studio.Served("deck"));
  }
  request.set_target("pc");
  EXPECT_THAT(studio.farm().Export(request),
              FailsWith(absl::StatusCode::kNotFound, "no target named pc"));
}

TEST(PipelineFarmTest, AJobCountsItsOwnPipelinesOnEachTarget) {
  PipelineDaemon studio({"deck", "pc"});
  studio.Play({"other", "invalid other"});
  const v1::Job job = studio.daemon.Prewarm({});
  v1::RecordPipelinesRequest request = RecordingOf({"other", "new", "invalid"});
  request.set_job(job.number());
  ASSERT_THAT(studio.farm().Record(request), IsOk());
  studio.daemon.Restart();
  studio.Settle();
  const v1::Job counted = studio.farm().WithPipelines(job);
  EXPECT_EQ(counted.pipelines_built(), 4);
  EXPECT_EQ(counted.pipelines_failed(), 2);
  EXPECT_THAT(studio.farm().FindingsOf(job.number()),
              ElementsAre(::testing::Property(&v1::Finding::target, "deck"),
                          ::testing::Property(&v1::Finding::target, "pc")));
}

TEST(PipelineFarmTest, ACancelledJobTakesAlongOnlyWhatNobodyElseWants) {
  const PipelineDaemon studio({});
  studio.Play({"played before"});
  v1::RecordPipelinesRequest request = RecordingOf({"played before", "played since", "unwanted"});
  request.set_job(7);
  ASSERT_THAT(studio.farm().Record(request), IsOk());
  studio.Play({"played since"});
  ASSERT_THAT(studio.farm().catalog().DropJob(7), IsOk());
  EXPECT_EQ(studio.Settle().at("").waiting(), 2);
}

TEST(PipelineFarmTest, AnApplicationIsRemovedWithAllOfItsProgramsAndNoOther) {
  PipelineDaemon studio({"deck"});
  v1::RecordPipelinesRequest request = RecordingOf({"a"});
  for (const auto& [name, program] :
       {std::pair("game", "game"), {"game", "launcher"}, {"game 2", "game"}}) {
    request.mutable_application()->set_name(name);
    request.mutable_application()->set_application_name(program);
    ASSERT_THAT(studio.farm().Record(request), IsOk());
  }
  Await("all three", [&] {
    return studio.Served("deck").size() == 2 && studio.driver.Attempts("deck").size() == 3;
  });
  EXPECT_EQ(studio.Settle().at("deck").built(), 2);
  ASSERT_THAT(studio.farm().catalog().Remove("game"), IsOk());
  studio.daemon.Restart();
  EXPECT_THAT(studio.Served("deck"), IsEmpty());
  EXPECT_EQ(studio.Settle().at("deck").application(), "game 2");
  EXPECT_THAT(studio.farm().catalog().Remove("game"), FailsWith(absl::StatusCode::kNotFound, ""));
}

TEST(PipelineFarmTest, WithoutATargetTheyWaitForOne) {
  PipelineDaemon studio({});
  EXPECT_EQ(studio.Play({"a"}).at("").waiting(), 1);
  studio.daemon.options.pipelines = studio.driver.FarmOf({"deck"});
  studio.daemon.Restart();
  EXPECT_EQ(studio.Settle().at("deck").built(), 1);
}

TEST(PipelineFleetTest, EachDaemonBuildsForItsTargetsAndServesAll) {
  MemoryBucket bucket;
  const PipelineDaemon office({}, &bucket);
  const PipelineDaemon amd({"deck"}, &bucket);
  const PipelineDaemon nvidia({"pc"}, &bucket);
  office.Play({"a", "b", "invalid"});
  for (const PipelineDaemon* each : {&office, &amd, &nvidia}) {
    for (const char* target : {"deck", "pc"}) {
      Await("the fleet's parts", [&] {
        for (const PipelineDaemon* other : {&office, &amd, &nvidia})
          other->farm().Progress([](const auto&) { return false; },
                                 PipelineFarm::Freshness::kProbedAnew);
        return each->Served(target).size() == 2;
      });
    }
  }
  const v1::PipelineProgress row = office.Settle().at("pc");
  EXPECT_TRUE(row.elsewhere());
  EXPECT_THAT(MessagesOf(row), ElementsAre("it is invalid"));
  EXPECT_THAT(amd.driver.Attempts("deck"), SizeIs(3));
  EXPECT_THAT(amd.driver.Attempts("pc"), IsEmpty());
}

// The bucket has 40 recordings before the first built part, so a newcomer could start too early.
TEST(PipelineFleetTest, ADaemonThatJoinsBuildsNothingThatTheFleetHas) {
  MemoryBucket bucket;
  {
    const PipelineDaemon office({}, &bucket);
    for (int i = 0; i < 40; ++i) {
      ASSERT_THAT(office.farm().Record(RecordingOf({std::to_string(i)})), IsOk());
      office.farm().Progress([](const auto&) { return false; },
                             PipelineFarm::Freshness::kProbedAnew);
    }
    const PipelineDaemon amd({"deck"}, &bucket);
    Await("the parts", [&] { return office.Served("deck").size() == 40; });
  }
  const PipelineDaemon newcomer({"deck"}, &bucket, 4);
  Await("the newcomer", [&] { return newcomer.Served("deck").size() == 40; });
  newcomer.Settle();
  EXPECT_THAT(newcomer.driver.Attempts("deck"), IsEmpty());
}

TEST(PipelineFleetTest, PassesOverDamagedNews) {
  MemoryBucket bucket;
  const PipelineDaemon first({"deck"}, &bucket);
  first.Play({"a"});
  Await("the news", [&] { return bucket.Names("v1/pipelines/").size() == 2; });
  bucket.Set("v1/pipelines/" + bucket.Names("v1/pipelines/").back(), "damaged");
  const PipelineDaemon second({"deck"}, &bucket);
  Await("the part", [&] { return second.Served("deck").size() == 1; });
  EXPECT_THAT(second.driver.Attempts("deck"), ElementsAre("a"));
}

}  // namespace
}  // namespace shadercache::testing
