#include "server/lists/lister.h"

#include <random>

#include <absl/strings/ascii.h>

#include "base/status_macros.h"
#include "proto/list_csv.h"
#include "server/rpc/cache_service.h"
#include "server/web/views.h"
#include "test/server/fakes/fake_driver.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class ListerTest : public ::testing::Test {
 protected:
  using Names = std::vector<std::string>;

  // Asks, and counts that as a call would.
  Digest Ask(const std::string& shader, const Asking& how) const {
    const ShaderRequest request = daemon_.RequestFor(shader, how);
    const Reply reply = daemon_.Ask(shader, how);
    Answer answer{reply.error, daemon_.core().cache.Find(request)};
    if (reply.origin == "memory" || reply.origin == "disk") answer.hit_in = Tier::kMemory;
    CountAnswer(daemon_.core(), BatchOf(shader, how).items(0), request, answer);
    return reply.key();
  }

  absl::StatusOr<v1::ListPage> List(const views::Parameters& filters,
                                    const Grant& grant = kEveryRole) const {
    ASSIGN_OR_RETURN(const v1::ListRequest request, views::ListRequestOf(filters));
    v1::ListPage whole;
    RETURN_IF_ERROR(daemon_.core().lists.List(request, grant, [&](const v1::ListPage& page) {
      whole.MergeFrom(page);
      return true;
    }));
    return whole;
  }
  Names NamesOf(views::Parameters filters, const Grant& grant = kEveryRole) const {
    if (!filters.contains("sort") && !filters.contains("target")) filters.emplace("sort", "name");
    const v1::ListPage page = List(filters, grant).value();
    Names names;
    for (const v1::ListRow& row : page.rows()) names.push_back(row.name());
    return names;
  }
  v1::StoredShaders Stored(const Grant& grant = kEveryRole) const {
    List({}).IgnoreError();
    return daemon_.core().StatsFor(grant).stored();
  }

  const std::string no_project_;
  FakeDriver driver_;
  TestDaemon daemon_{{.device = "gpu", .pipelines = driver_.FarmOf({"deck"})}};
};

TEST_F(ListerTest, AShaderIsFoundByPartOfAnyOfItsNamesOrTheStartOfItsKeyOrInputDigest) {
  const Digest key = Ask("a", {.name = "World/Sky.frag"});
  Ask(SourceOf("b"), {.name = "skin.vert"});
  Ask("a", {.name = "copy.frag"});
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(NamesOf({{"text", " world/SKY "}}), ElementsAre("World/Sky.frag"));
    EXPECT_THAT(NamesOf({{"text", "copy"}}), ElementsAre("copy.frag"));
    EXPECT_THAT(NamesOf({}), ElementsAre("World/Sky.frag", "skin.vert"));
    EXPECT_THAT(NamesOf({{"text", key.hex().substr(0, 7)}}), ElementsAre("World/Sky.frag"));
    EXPECT_THAT(NamesOf({{"text", Digest::Of("a").hex()}}), ElementsAre("World/Sky.frag"));
    EXPECT_THAT(NamesOf({{"text", key.hex().substr(0, 5)}}), IsEmpty());
    daemon_.Restart();
  }
}

TEST_F(ListerTest, EachCountLeadsToThatManyShadersEvenAfterARestart) {
  Ask("a", {.verify = kRequired, .name = "tested"});
  Ask("b", {.verify = kOff, .name = "unchecked"});
  Ask(SourceOf("unprovable"), {.name = "faulty"});
  Ask(SourceOf("invalid"), {.name = "refused"});
  daemon_.Restart();
  const v1::StoredShaders stored = Stored();
  EXPECT_THAT(stored.verdicts(), UnorderedElementsAre(Pair("verified", 1), Pair("skipped", 1),
                                                      Pair("fallback", 1), Pair("refused", 1)));
  EXPECT_THAT(stored.obstacles(), SizeIs(2));
  for (const auto& [filter, counts] : {std::pair("verdict", stored.verdicts()),
                                       {"proof", stored.proofs()},
                                       {"smoke_test", stored.smoke_tests()},
                                       {"side_by_side", stored.side_by_side_runs()},
                                       {"compiler", stored.compilers()},
                                       {"obstacle", stored.obstacles()}}) {
    for (const auto& [word, count] : counts)
      EXPECT_THAT(NamesOf({{filter, word}}), SizeIs(count)) << word;
  }
  EXPECT_THAT(NamesOf({{"smoke_test", "Passed"}}), ElementsAre("tested"));
  EXPECT_THAT(NamesOf({{"faulty", "yes"}}), ElementsAre("faulty"));
  EXPECT_THAT(NamesOf({{"verdict", "refused"}, {"result", "error"}}), ElementsAre("refused"));
}

TEST_F(ListerTest, ASourceFollowsWhatIsFoundOfItsSpirvAndGoesWhenItIsPurged) {
  const Digest key = Ask(SourceOf("crashes-driver"), {.name = "a.frag"});
  EXPECT_THAT(NamesOf({{"verdict", "verified"}}), ElementsAre("a.frag"));
  daemon_.RunChecks(key);
  EXPECT_THAT(NamesOf({{"verdict", "fallback"}}), ElementsAre("a.frag"));
  ASSERT_THAT(daemon_.PurgeKey(key), IsOk());
  EXPECT_EQ(List({}).value().total(), 0);
  const v1::ListRow miss = List({{"result", "miss"}}).value().rows(0);
  EXPECT_EQ(miss.key(), key.hex());
  EXPECT_FALSE(miss.cached());
}

TEST_F(ListerTest, AMissSaysWhatChangedSinceItsNameWasLastServed) {
  Ask("other", {.name = "elsewhere", .define = "B"});
  const Digest first = Ask("one", {.name = "a", .define = "A"});
  Ask("one", {.name = "a", .define = "A"});
  daemon_.Restart();
  const Digest second = Ask("other", {.name = "a", .define = "C"});
  ASSERT_THAT(daemon_.PurgeKey(second), IsOk());
  Ask("other", {.name = "a", .define = "C"});
  const v1::ListPage misses = List({{"result", "miss"}, {"text", "a"}}).value();
  ASSERT_EQ(misses.total(), 3);
  EXPECT_EQ(misses.rows(0).cause(), "purged");
  EXPECT_THAT(misses.rows(0).changes(), ElementsAre(HasSubstr("nothing changed")));
  EXPECT_THAT(misses.rows(1).changes(),
              ElementsAre("its bytes changed, from 3 to 5 in size", "define was A=, now C="));
  EXPECT_EQ(misses.rows(1).previous_key(), first.hex());
  EXPECT_THAT(misses.rows(2).changes(), IsEmpty());
}

TEST_F(ListerTest, RepeatedHitsAreListedOnceAndErrorsEachTimeWithTheirMessage) {
  for (int i = 0; i < 20; ++i) Ask("a", {.name = "hot"});
  for (int i = 0; i < 2; ++i) Ask("invalid", {.name = "bad"});
  // The clock may pass into the next ten minutes.
  EXPECT_THAT(NamesOf({{"result", "hit"}}), SizeIs(::testing::AnyOf(1, 2)));
  const v1::ListPage errors = List({{"result", "error"}}).value();
  ASSERT_THAT(errors.rows(), SizeIs(2));
  EXPECT_EQ(errors.rows(0).message(), daemon_.Ask("invalid").error.message());
  EXPECT_EQ(errors.rows(0).verdict(), "refused");
}

TEST_F(ListerTest, AnEntryKeepsSoManyNamesAndAllItsProjectsUntilOneOfThemPurgesIt) {
  const Digest key = Ask("a", {.project = "first", .name = "name 0"});
  for (int i = 1; i < 100; ++i) Ask("a", {.project = "first", .name = absl::StrCat("name ", i)});
  Ask("a", {.project = "second", .name = "late"});
  daemon_.Restart();
  EXPECT_THAT(NamesOf({{"project", "second"}}), ElementsAre("late"));
  EXPECT_THAT(NamesOf({{"text", "name 31"}}), SizeIs(1));
  EXPECT_THAT(NamesOf({{"text", "name 32"}}), IsEmpty());

  ASSERT_THAT(daemon_.Purge("project: 'first'").status(), IsOk());
  EXPECT_THAT(NamesOf({{"project", "first"}}), IsEmpty());
  EXPECT_THAT(NamesOf({}), ElementsAre("late"));
  ASSERT_THAT(daemon_.PurgeKey(key), IsOk());
  EXPECT_THAT(daemon_.core().data.store().view().NamesOf(key).value(), IsEmpty());
}

TEST_F(ListerTest, AJobAndAPinHaveAllOfTheirShaders) {
  Ask("shader 0", {.name = "first"});
  Ask("other", {.name = "other"});
  Names shaders = NumberedTexts(0, 3);
  shaders.emplace_back("invalid");
  const std::string job = std::to_string(daemon_.Prewarm(shaders, "pin: '1.0'").number());
  EXPECT_THAT(NamesOf({{"job", job}}), ElementsAre("invalid", "shader 0", "shader 1", "shader 2"));
  EXPECT_THAT(NamesOf({{"job", job}, {"result", "hit"}}), ElementsAre("shader 0"));
  EXPECT_THAT(List({{"job", job}, {"result", "error"}}).value().rows(0).key(), SizeIs(64));
  EXPECT_THAT(NamesOf({{"pin", "1.0"}}), ElementsAre("first", "invalid", "shader 1", "shader 2"));
  EXPECT_THAT(NamesOf({{"traffic", "engine"}}), ElementsAre("first", "other"));
  EXPECT_THAT(List({{"pin", "2.0"}}), FailsWith(absl::StatusCode::kNotFound, "no pin named 2.0"));
}

TEST_F(ListerTest, ATokenSeesOnlyItsOwnProjectsNames) {
  const Grant racer{.roles = ~0ULL, .projects = {"racer"}};
  const Digest shared = Ask("shared", {.project = "secret", .name = "secret name"});
  const Digest theirs =
      Ask("theirs", {.project = "secret", .name = "secret too", .define = "SECRET"});
  Ask("shared", {.project = "racer", .name = "ours"});
  Ask("theirs", {.project = "racer", .name = "permutation"});
  ASSERT_THAT(daemon_.core().pipelines.Record(RecordingOf({"a"})), IsOk());

  EXPECT_THAT(NamesOf({}, racer), ElementsAre("ours", "permutation"));
  EXPECT_THAT(NamesOf({{"project", "racer"}}), ElementsAre("ours", "permutation"));
  EXPECT_THAT(NamesOf({{"text", "secret"}}, racer), IsEmpty());
  EXPECT_THAT(Stored(racer).verdicts(), ElementsAre(Pair("verified", 2)));
  EXPECT_THAT(List({{"project", "secret"}}, racer),
              FailsWith(absl::StatusCode::kPermissionDenied, ""));
  EXPECT_EQ(views::Shader(daemon_.core(), racer, shared).value()["name"], "ours");
  EXPECT_FALSE(views::Shader(daemon_.core(), racer, theirs).ok());
  const std::string all = absl::StrCat(List({{"kind", "requests"}}, racer)->DebugString(),
                                       List({{"kind", "pipelines"}}, racer)->DebugString(),
                                       views::Shader(daemon_.core(), racer, shared)->dump(),
                                       views::Overview(daemon_.core(), racer, "hour")->dump());
  EXPECT_THAT(
      absl::AsciiStrToLower(all),
      Not(::testing::AnyOf(HasSubstr("secret"), HasSubstr("game"), HasSubstr(theirs.hex()))));
}

TEST_F(ListerTest, PipelinesAreListedByTargetAndState) {
  ASSERT_THAT(daemon_.core().pipelines.Record(RecordingOf({"a", "invalid", "b"})), IsOk());
  Await("the pipelines",
        [&] { return NamesOf({{"target", "deck"}, {"result", "built"}}).size() == 2; });
  const v1::ListPage failed =
      List({{"kind", "pipelines"}, {"application", "game"}, {"result", "failed"}}).value();
  ASSERT_THAT(failed.rows(), SizeIs(1));
  EXPECT_EQ(failed.rows(0).message(), "it is invalid");
  EXPECT_THAT(failed.rows(0).inputs(), ElementsAre(Digest::Of("module").hex()));
}

TEST_F(ListerTest, PagesOfAnyOrderJoinIntoTheWholeList) {
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    const std::string name = absl::StrCat("name ", random() % 500);
    daemon_.core().counters.CountError(RequestLabels(no_project_, name, 1), std::to_string(i));
  }
  for (const char* sort : {"time", "name", "cost"}) {
    for (const char* reverse : {"no", "yes"}) {
      const views::Parameters filters = {{"job", "1"}, {"sort", sort}, {"reverse", reverse}};
      const v1::ListPage whole = List(filters).value();
      ASSERT_THAT(whole.rows(), SizeIs(3000));
      for (const int offset : {0, 7, 1500, 2990}) {
        views::Parameters part = filters;
        part.insert({{"offset", std::to_string(offset)}, {"limit", "20"}});
        const v1::ListPage page = List(part).value();
        EXPECT_EQ(page.total(), 3000);
        ASSERT_THAT(page.rows(), SizeIs(std::min(20, 3000 - offset)));
        for (int i = 0; i < page.rows_size(); ++i)
          EXPECT_EQ(page.rows(i).message(), whole.rows(offset + i).message());
      }
    }
  }
  EXPECT_EQ(List({{"job", "1"}}).value().rows(0).message(), "2999");
  EXPECT_TRUE(std::ranges::is_sorted(NamesOf({{"job", "1"}})));
  EXPECT_EQ(List({{"job", "1"}, {"since", std::to_string(UnixSeconds() + 1)}}).value().total(), 0);
  EXPECT_EQ(List({{"job", "1"}, {"until", "1"}}).value().total(), 0);
}

TEST_F(ListerTest, TheHistoryKeepsToItsCapAndHitsLeaveHalfOfItToErrors) {
  daemon_.options.max_bytes = 4 << 20;
  daemon_.Restart();
  const auto add = [&](int count, bool is_error) {
    for (int i = 0; i < count; ++i) {
      const Digest key = Digest::Of(std::to_string(i));
      const RequestLabels labels(no_project_, "name", 1, &key);
      is_error ? daemon_.core().counters.log().AddError(labels, "bad")
               : static_cast<void>(daemon_.core().counters.log().AddHit(labels));
    }
    return List({{"result", "error"}}).value();
  };
  EXPECT_EQ(add(100, true).history_starts_at(), 0);
  EXPECT_EQ(add(20'000, false).total(), 100);
  EXPECT_EQ(List({{"result", "error"}}).value().history_starts_at(), 0);
  EXPECT_GT(List({{"kind", "requests"}}).value().history_starts_at(), 0);
  const v1::ListPage errors = add(20'000, true);
  EXPECT_GT(errors.history_starts_at(), 0);
  EXPECT_GT(errors.total(), 500);
  daemon_.Restart();
  EXPECT_EQ(List({{"result", "error"}}).value().total(), errors.total());
  size_t bytes = 0;
  const Transaction::Metadata blocks =
      daemon_.core().data.store().view().ListMetadata("requests/").value();
  for (const auto& [name, block] : blocks) bytes += block.size();
  EXPECT_LE(bytes, ListIndex::HistoryBytesFor(4 << 20));
}

TEST_F(ListerTest, AnEntryWithoutASummaryIsListedAllTheSame) {
  const Digest key = Ask(SourceOf("a"), {.name = "old.frag"});
  Store& store = daemon_.core().data.store();
  IndexEntry indexed = store.view().IndexEntryOf(key).value().value();
  indexed.summary.clear();
  ASSERT_THAT(store.Change([&](Transaction& transaction) {
    transaction.SetIndexEntry(key, indexed);
    return absl::OkStatus();
  }),
              IsOk());
  daemon_.Restart();
  EXPECT_THAT(NamesOf({{"verdict", "verified"}}), ElementsAre("old.frag"));
}

TEST_F(ListerTest, AWrongFilterIsRefusedByName) {
  for (const auto& [filters, message] : std::vector<std::pair<views::Parameters, std::string>>{
           {{{"verdict", "fine"}}, "one of verified, fallback"},
           {{{"cause", "luck"}}, "one of new_shader"},
           {{{"kind", "shaders"}, {"job", "1"}}, "only requests"},
           {{{"target", "deck"}, {"pin", "1"}}, "pipelines are filtered by"},
           {{{"colour", "red"}}, "no filter named colour"},
           {{{"job", "-1"}}, "job cannot be -1"},
           {{{"text", std::string(2000, 'a')}}, "1,024"}})
    EXPECT_THAT(List(filters), FailsWith(absl::StatusCode::kInvalidArgument, message));
}

TEST(CsvTest, NamesStayTextInASpreadsheet) {
  for (const auto& [name, cell] :
       std::map<std::string, std::string>{{"a.frag", R"("a.frag")"},
                                          {"say \"hi\",\nthen", "\"say \"\"hi\"\",\nthen\""},
                                          {"=1+1", R"("'=1+1")"},
                                          {"\t=A1", "\"'\t=A1\""},
                                          {"@x", R"("'@x")"},
                                          {"-x", R"("'-x")"},
                                          {"007", R"("'007")"},
                                          {"1e5", R"("'1e5")"},
                                          {"1/2", R"("'1/2")"}}) {
    v1::ListRow row;
    row.set_time(86'400);
    row.set_name(name);
    EXPECT_THAT(CsvLine(row), ::testing::StartsWith("1970-01-02 00:00:00," + cell + ","));
  }
  EXPECT_EQ(std::ranges::count(CsvLine({}), ','), std::ranges::count(CsvHeading(), ','));
}

}  // namespace
}  // namespace shadercache::testing
