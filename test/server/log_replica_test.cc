#include "server/fleet/log_replica.h"

#include "test/server/fakes/test_daemon.h"
#include "test/support/keys.h"

namespace shadercache::testing {
namespace {

internal::Directive PinLine(const std::string& name, const std::vector<size_t>& keys) {
  auto directive = FromText<internal::Directive>("pin { name: '" + name + "' }");
  for (const size_t key : keys) directive.mutable_pin()->add_keys(KeyOf(key).bytes());
  return directive;
}

internal::Directive UnpinLine(const std::string& name) {
  return FromText<internal::Directive>("unpin { name: '" + name + "' }");
}

internal::Directive PurgeLine(const std::string& filters, const std::vector<size_t>& keys = {}) {
  auto directive =
      FromText<internal::Directive>("purge { asked_at: 1000 request { " + filters + " } }");
  for (const size_t key : keys)
    directive.mutable_purge()->mutable_request()->add_keys(KeyOf(key).bytes());
  return directive;
}

LogReplica::Lines NumberedLines(const std::vector<internal::Directive>& directives) {
  LogReplica::Lines lines;
  for (const internal::Directive& directive : directives)
    lines.emplace(lines.size() + 1, directive);
  return lines;
}

class LogReplicaTest : public ::testing::Test {
 protected:
  // It is read back from the journal each time.
  bool IsPurgedBy(const std::vector<internal::Directive>& directives,
                  const std::string& entry = "made_at: 900") {
    internal::LogPosition end;
    end.set_log(7);
    EXPECT_THAT(LogReplica(journal_).Replace({}, end), IsOk());
    EXPECT_THAT(LogReplica(journal_).Append(NumberedLines(directives)), IsOk());
    return LogReplica(journal_).IsPurged(KeyOf(1), FromText<internal::Entry>(entry));
  }

  TempDir folder_;
  Journal journal_{folder_.path(), [](const std::string&) {}};
};

TEST_F(LogReplicaTest, APurgeTakesTheObjectsThatPassItsFilters) {
  EXPECT_FALSE(IsPurgedBy({}));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("all: true")}));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("", {2, 1})}));
  EXPECT_FALSE(IsPurgedBy({PurgeLine("", {2})}));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("older_than_seconds: 100")}));
  EXPECT_FALSE(IsPurgedBy({PurgeLine("older_than_seconds: 101")}));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("project: 'a'")}, "project: 'a'"));
  EXPECT_FALSE(IsPurgedBy({PurgeLine("project: 'a'")}, "project: 'b'"));
}

TEST_F(LogReplicaTest, ItSparesWhatWasMadeByADaemonThatHadReadIt) {
  EXPECT_FALSE(IsPurgedBy({PurgeLine("all: true")}, "fleet_position { log: 7 number: 1 }"));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("all: true")}, "fleet_position { log: 8 number: 1 }"));
  EXPECT_TRUE(
      IsPurgedBy({UnpinLine("x"), PurgeLine("all: true")}, "fleet_position { log: 7 number: 1 }"));
}

TEST_F(LogReplicaTest, OnlyAPurgeByFilterSparesWhatWasMadeWellAfterItByAnotherClock) {
  EXPECT_TRUE(IsPurgedBy({PurgeLine("all: true")}, "made_at: 1060 fleet_position { log: 7 }"));
  EXPECT_FALSE(IsPurgedBy({PurgeLine("all: true")}, "made_at: 1061 fleet_position { log: 7 }"));
  EXPECT_TRUE(IsPurgedBy({PurgeLine("", {1})}, "made_at: 5000 fleet_position { log: 7 }"));
}

TEST_F(LogReplicaTest, ItGoesByThePinsOfItsOwnTime) {
  const internal::Directive purge = PurgeLine("all: true");
  EXPECT_FALSE(IsPurgedBy({PinLine("x", {1}), purge}));
  EXPECT_FALSE(IsPurgedBy({PinLine("x", {1}), purge, UnpinLine("x")}));
  EXPECT_FALSE(IsPurgedBy({UnpinLine("x"), PinLine("x", {1}), purge}));
  EXPECT_FALSE(IsPurgedBy({PinLine("x", {1}), PinLine("y", {1}), UnpinLine("x"), purge}));
  EXPECT_TRUE(IsPurgedBy({purge, PinLine("x", {1})}));
  EXPECT_TRUE(IsPurgedBy({PinLine("x", {1}), UnpinLine("x"), purge}));
  EXPECT_TRUE(IsPurgedBy({PinLine("x", {1}), PurgeLine("all: true force: true")}));
}

TEST(CompactLogTest, RepeatsAndRemovedPinsGoAndTheRestKeepTheirNumbers) {
  const auto ban =
      FromText<internal::Directive>("withdrawal { wrong { sha256: 'w' } reference: 'r' }");
  const LogReplica::Lines compacted = Compact(NumberedLines(
      {ban, PinLine("x", {1}), UnpinLine("x"), PinLine("x", {2}), UnpinLine("x"), ban,
       PurgeLine("all: true"), PinLine("x", {3}), PinLine("x", {3}), PinLine("x", {3, 4})}));
  std::vector<uint64_t> numbers;
  for (const auto& [number, directive] : compacted) numbers.push_back(number);
  EXPECT_THAT(numbers, ElementsAre(1, 5, 7, 8, 10));
  EXPECT_THAT(AllKeysOf(compacted.at(10).pin()), ElementsAre(KeyOf(4)));
}

TEST(CompactLogTest, ADaemonEndsWithTheSamePinsFromWhereverItHadCome) {
  using Pins = std::set<std::pair<std::string, std::string>>;
  const auto apply = [](Pins pins, const LogReplica::Lines& lines, uint64_t after,
                        uint64_t through) {
    for (const auto& [number, directive] : lines) {
      if (number <= after || number > through) continue;
      for (const std::string& key : directive.pin().keys())
        pins.emplace(directive.pin().name(), key);
      if (directive.has_unpin())
        std::erase_if(
            pins, [name = directive.unpin().name()](const auto& pin) { return pin.first == name; });
    }
    return pins;
  };
  ExpectProperty(300, [&] {
    std::vector<internal::Directive> directives(1 + Below(20));
    for (internal::Directive& directive : directives) {
      const std::string name = std::to_string(Below(3));
      directive = Below(3) == 0 ? UnpinLine(name) : PinLine(name, {Below(4), Below(4)});
    }
    const LogReplica::Lines lines = NumberedLines(directives);
    const uint64_t left_at = Below(lines.size());
    RC_ASSERT(apply(apply({}, lines, 0, left_at), Compact(lines), left_at, UINT64_MAX) ==
              apply({}, lines, 0, UINT64_MAX));
  });
}

}  // namespace
}  // namespace shadercache::testing
