#include "server/workers/fair_share.h"

#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

using namespace std::chrono_literals;

// Projects are letters.
class FairShareTest : public ::testing::Test {
 protected:
  void Add(char project, int count, Priority priority = Priority::kFarm) {
    for (; count > 0; --count) {
      shares_.Add({project}, {priority, owners_.size()});
      owners_ += project;
    }
  }
  std::string Start() {
    const FairShare::Ticket ticket = shares_.StartNext();
    std::string project = {owners_.at(ticket.number)};
    shares_.Remove(project, ticket);
    return project;
  }
  // On one worker, where a task of "s" takes three times as long as others.
  std::string RunInTurn(int count) {
    std::string order;
    for (; count > 0; --count) {
      const std::string project = Start();
      shares_.Finish(project, project == "s" ? 3s : 1s);
      order += project;
    }
    return order;
  }

  FairShare shares_;
  std::string owners_;
};

TEST_F(FairShareTest, ManyTasksBuyNoMoreWorkers) {
  Add('a', 100);
  Add('b', 2);
  std::string running;
  for (int worker = 0; worker < 5; ++worker) running += Start();
  EXPECT_EQ(running, "ababa");
}

TEST_F(FairShareTest, SlowTasksBuyNoMoreTime) {
  Add('s', 10);
  Add('q', 10);
  EXPECT_EQ(RunInTurn(8), "sqqqsqqq");
}

TEST_F(FairShareTest, ANewcomerNeitherWaitsNorTakesOver) {
  Add('a', 100);
  RunInTurn(50);
  Add('b', 100);
  EXPECT_EQ(RunInTurn(6), "bababa");
}

TEST_F(FairShareTest, AnEngineGoesFirstWhateverItsProjectHasHad) {
  Add('s', 10);
  Add('a', 10);
  RunInTurn(1);
  Add('s', 2, Priority::kEngine);
  EXPECT_EQ(RunInTurn(3), "ssa");
}

TEST_F(FairShareTest, AProjectsTasksKeepTheirOrder) {
  Add('a', 3);
  for (uint64_t number = 0; number < 3; ++number) {
    const FairShare::Ticket ticket = shares_.StartNext();
    EXPECT_EQ(ticket.number, number);
    shares_.Remove("a", ticket);
  }
}

TEST(FairSharePropertyTest, BusyProjectsStayWithinOneTaskOfEachOthersTime) {
  ExpectProperty(50, [] {
    constexpr uint64_t kTasksEach = 40;
    constexpr size_t kLongestTask = 100;
    std::vector<size_t> time_used(2 + Below(4));
    FairShare shares;
    for (uint64_t number = 0; number < kTasksEach * time_used.size(); ++number)
      shares.Add(std::to_string(number / kTasksEach), {Priority::kFarm, number});
    for (uint64_t run = 0; run < kTasksEach; ++run) {
      const FairShare::Ticket ticket = shares.StartNext();
      const size_t project = ticket.number / kTasksEach;
      const size_t seconds = 1 + Below(kLongestTask);
      shares.Remove(std::to_string(project), ticket);
      shares.Finish(std::to_string(project), std::chrono::seconds(seconds));
      time_used[project] += seconds;
      RC_ASSERT(std::ranges::max(time_used) - std::ranges::min(time_used) <= kLongestTask);
    }
  });
}

}  // namespace
}  // namespace shadercache::testing
