// What the web page is given.

#include "server/web/views.h"

#include <nlohmann/json.hpp>

#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class ViewsTest : public ::testing::Test {
 protected:
  static std::vector<std::string> NamesIn(const views::Json& page) {
    std::vector<std::string> names;
    for (const views::Json& row : page["rows"]) names.push_back(row["name"]);
    return names;
  }
  views::Json List() const { return views::List(daemon_.core(), kEveryRole, {}).value(); }
  views::Json Overview() const {
    // This waits for the index.
    List();
    return views::Overview(daemon_.core(), kEveryRole, "hour").value();
  }

  TestDaemon daemon_{{.device = "gpu"}};
};

TEST_F(ViewsTest, TheOverviewListsEachFaultAndCostOnceUnderItsSourcesName) {
  daemon_.Ask("a", {.verify = kOff, .name = "cheap.spv"});
  daemon_.Ask(SourceOf("unprovable"), {.name = "faulty.frag"});
  daemon_.Ask(SourceOf("crashes-driver"), {.verify = kRequired, .name = "found later.frag"});
  daemon_.Ask(SourceOf("invalid"), {.name = "refused.frag"});
  const views::Json overview = Overview();
  EXPECT_THAT(NamesIn(overview["faulty"]),
              ::testing::UnorderedElementsAre("faulty.frag", "found later.frag"));
  EXPECT_THAT(NamesIn(overview["costliest"]),
              ElementsAre(::testing::EndsWith(".frag"), ::testing::EndsWith(".frag"), ::testing::_,
                          ::testing::_));
  EXPECT_THAT(views::Overview(daemon_.core(), kEveryRole, "year"),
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
      views::Shader(daemon_.core(), kEveryRole,
                    daemon_.Ask(SourceOf("unprovable"), {.name = "a.frag"}).key())
          .value();
  EXPECT_EQ(page["inputs"][0], Digest::Of(SourceOf("unprovable")).hex());
  EXPECT_EQ(page["verdict"], "fallback");
  EXPECT_EQ(page["has_fault"], true);
  EXPECT_EQ(page["reflection"]["entry_points"][0]["name"], "main");
}

TEST_F(ViewsTest, WhatIsRevokedIsOnNoListAndItsPageSaysWhatBecameOfIt) {
  daemon_.Ask("crashes-driver", {.name = "banned.frag", .define = "OTHER"});
  daemon_.Ask("crashes-driver", {.verify = kRequired, .name = "checked.frag"});
  const Digest purged = daemon_.Ask("a", {.name = "purged.frag"}).key();
  ASSERT_THAT(daemon_.PurgeKey(purged), IsOk());
  EXPECT_THAT(NamesIn(List()), ElementsAre("checked.frag"));
  EXPECT_THAT(views::Shader(daemon_.core(), kEveryRole, purged),
              FailsWith(absl::StatusCode::kNotFound, "has been purged"));
}

}  // namespace
}  // namespace shadercache::testing
