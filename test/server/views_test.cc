// What the web page is given, and the index beneath it.

#include "server/web/views.h"

#include <nlohmann/json.hpp>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ViewsTest : public ::testing::Test {
 protected:
  static std::vector<std::string> NamesIn(const views::Json& rows) {
    std::vector<std::string> names;
    for (const views::Json& row : rows) names.push_back(row["name"]);
    return names;
  }
  std::vector<std::string> Search(const std::string& text) const {
    return NamesIn(views::Search(daemon_.core(), text).value()["shaders"]);
  }
  views::Json Overview() const { return views::Overview(daemon_.core(), "hour").value(); }

  TestDaemon daemon_{{.device = "gpu"}};
};

TEST_F(ViewsTest, AShaderIsFoundByPartOfItsNameOrTheStartOfItsKeyOrInputDigest) {
  const Digest key = daemon_.Ask("a", {.name = "World/Sky.frag"}).key();
  daemon_.Ask(SourceOf("b"), {.name = "skin.vert"});
  EXPECT_THAT(Search(" world/SKY "), ElementsAre("World/Sky.frag"));
  EXPECT_THAT(Search("sk"), ::testing::UnorderedElementsAre("World/Sky.frag", "skin.vert"));
  EXPECT_THAT(Search(key.hex().substr(0, 6)), ElementsAre("World/Sky.frag"));
  EXPECT_THAT(Search(Digest::Of("a").hex()), ElementsAre("World/Sky.frag"));
  EXPECT_THAT(Search(key.hex().substr(0, 5)), ::testing::IsEmpty());
  EXPECT_THAT(views::Search(daemon_.core(), " "),
              FailsWith(absl::StatusCode::kInvalidArgument, "1,024"));
}

TEST_F(ViewsTest, ALongListOfMatchesSaysThatThereAreMore) {
  daemon_.Prewarm(NumberedTexts(0, 201));
  const views::Json found = views::Search(daemon_.core(), "shader").value();
  EXPECT_EQ(found["shaders"].size(), 200);
  EXPECT_EQ(found["has_more"], true);
}

TEST_F(ViewsTest, TheOverviewListsEachFaultAndCostOnceUnderItsSourcesName) {
  daemon_.Ask("a", {.verify = kOff, .name = "cheap.spv"});
  daemon_.Ask(SourceOf("unprovable"), {.name = "faulty.frag"});
  daemon_.Ask(SourceOf("crashes-driver"), {.verify = kRequired, .name = "found later.frag"});
  daemon_.Ask(SourceOf("invalid"), {.name = "refused.frag"});
  const views::Json overview = Overview();
  EXPECT_THAT(NamesIn(overview["faulty"]),
              ::testing::UnorderedElementsAre("faulty.frag", "found later.frag"));
  EXPECT_THAT(NamesIn(overview["costliest"]),
              ElementsAre(::testing::EndsWith(".frag"), ::testing::EndsWith(".frag"), "cheap.spv"));
  EXPECT_THAT(views::Overview(daemon_.core(), "year"),
              FailsWith(absl::StatusCode::kInvalidArgument, "hour"));
}

TEST_F(ViewsTest, TheOverviewHasUnfinishedJobsFirstAndTheHitsOfEnginesAlone) {
  daemon_.Ask("a");
  const uint64_t open = daemon_.core().intake.Start({}, true).value().number();
  daemon_.Prewarm({"a"});
  daemon_.core().counters.CountHit(RequestLabels(v1::Item()), Tier::kMemory, {});
  const views::Json overview = Overview();
  EXPECT_EQ(overview["jobs"][0]["number"], open);
  EXPECT_EQ(overview["points"].size(), 60);
  EXPECT_EQ(overview["points"].back()["hits"], 1);
}

TEST_F(ViewsTest, ASourcesPageHasItsSpirvsReportAndReflection) {
  const views::Json page =
      views::Shader(daemon_.core(), daemon_.Ask(SourceOf("unprovable"), {.name = "a.frag"}).key())
          .value();
  EXPECT_EQ(page["input"], Digest::Of(SourceOf("unprovable")).hex());
  EXPECT_EQ(page["verdict"], "fallback");
  EXPECT_EQ(page["has_fault"], true);
  EXPECT_EQ(page["reflection"]["entry_points"][0]["name"], "main");
}

TEST_F(ViewsTest, WhatIsRevokedIsOnNoListAndItsPageSaysWhatBecameOfIt) {
  daemon_.Ask("crashes-driver", {.name = "banned.frag", .define = "OTHER"});
  daemon_.Ask("crashes-driver", {.verify = kRequired, .name = "checked.frag"});
  const Digest purged = daemon_.Ask("a", {.name = "purged.frag"}).key();
  ASSERT_THAT(daemon_.PurgeKey(purged), IsOk());
  EXPECT_THAT(Search(".frag"), ElementsAre("checked.frag"));
  EXPECT_THAT(views::Shader(daemon_.core(), purged),
              FailsWith(absl::StatusCode::kNotFound, "has been purged"));
}

}  // namespace
}  // namespace shadercache::testing
