#include "server/farm/job_book.h"

#include <future>

#include "storage/compression.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

// A sealed job of three shaders, of which the store has lost all but the first.
class LostChoresTest : public ::testing::Test {
 protected:
  void SetUp() override {
    Intake intake;
    for (const char* input : {"a", "b", "c"}) {
      Intake::Waiting& waiting = intake.waiting.emplace_back();
      waiting.chore.mutable_shader()->mutable_input()->mutable_digest()->set_sha256(
          Digest::Of(input).bytes());
      waiting.chore.set_bytes(100);
      waiting.frame = Compress(input);
    }
    number_ = book_.Start({}, /*afresh=*/true).value().number();
    ASSERT_THAT(book_.Add(number_, 0, "", std::move(intake)), IsOk());
    ASSERT_THAT(book_.Seal(number_, ""), IsOk());
    const Ledger::Notes chores = store_->view().ListNotes("chore/").value();
    for (const size_t i : {1, 2}) {
      const std::string name = "chore/" + chores.at(i).first;
      ASSERT_THAT(store_->Change([&](Ledger& ledger) { return ledger.SetNote(name, ""); }), IsOk());
    }
  }

  TempDir folder_;
  const std::unique_ptr<Store> store_ = Store::Open({folder_.path()}).value();
  Outbox outbox_;
  Counters counters_{1};
  JobBook book_{*store_, outbox_, counters_};
  uint64_t number_ = 0;
};

TEST_F(LostChoresTest, TheyFailOnceTheRestAreSettled) {
  ASSERT_THAT(book_.FailLostChores(number_), IsOk());
  EXPECT_EQ(book_.Get(number_).value().waiting(), 3);

  ASSERT_THAT(book_.Settle(number_, {{1, Ending{.verdict = v1::VERDICT_VERIFIED}}}), IsOk());
  ASSERT_THAT(book_.FailLostChores(number_), IsOk());
  const v1::Job job = book_.Get(number_).value();
  EXPECT_EQ(job.state(), v1::JOB_STATE_DONE);
  EXPECT_EQ(job.compiled(), 1);
  EXPECT_EQ(job.failed(), 2);
  EXPECT_EQ(job.waiting_bytes(), 0);
  EXPECT_THAT(book_.Findings(number_).value().at(0).message(), HasSubstr("cost 2"));
}

TEST_F(LostChoresTest, CancellingLeavesThemUndone) {
  const v1::Job job = book_.Cancel(number_).value();
  EXPECT_EQ(job.left_undone(), 3);
  EXPECT_EQ(job.waiting(), 0);
  EXPECT_EQ(job.waiting_bytes(), 0);
}

TEST_F(LostChoresTest, TheyCountInTheBacklogUntilTheyAreWrittenOff) {
  EXPECT_EQ(book_.backlog(), 3);
  ASSERT_THAT(book_.Settle(number_, {{1, Ending{.verdict = v1::VERDICT_VERIFIED}}}), IsOk());
  EXPECT_EQ(book_.backlog(), 2);
  EXPECT_EQ(JobBook(*store_, outbox_, counters_).backlog(), 2);
  ASSERT_THAT(book_.FailLostChores(number_), IsOk());
  EXPECT_EQ(book_.backlog(), 0);
}

TEST_F(LostChoresTest, TheBacklogCanBeReadWhileAChangeWaitsForTheStore) {
  std::future<absl::StatusOr<v1::Job>> cancelling;
  std::future<uint64_t> reading;
  const absl::Status held = store_->Change([&](Ledger&) {
    cancelling = std::async(std::launch::async, [&] { return book_.Cancel(number_); });
    EXPECT_EQ(cancelling.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
    reading = std::async(std::launch::async, [&] { return book_.backlog(); });
    EXPECT_EQ(reading.wait_for(std::chrono::minutes(1)), std::future_status::ready);
    return absl::OkStatus();
  });
  ASSERT_THAT(held, IsOk());
  EXPECT_EQ(reading.get(), 3);
  EXPECT_THAT(cancelling.get(), IsOk());
  EXPECT_EQ(book_.backlog(), 0);
}

}  // namespace
}  // namespace shadercache::testing
