#include "server/farm/job_store.h"

#include "storage/compression.h"
#include "test/server/fakes/test_daemon.h"

namespace shadercache::testing {
namespace {

class JobStoreTest : public ::testing::Test {
 protected:
  JobStoreTest() { Reopen(); }

  void Close() {
    jobs_.reset();
    cache_ = nullptr;
  }
  void Reopen() {
    Close();
    cache_ = EntryCache::Open({data_, 1 << 20}, 0).value();
    jobs_.emplace(cache_->data(), counters_);
  }

  void SaveCache() {
    Close();
    fs::copy(data_ / "rocksdb", folder_ / "saved", fs::copy_options::recursive);
    Reopen();
  }
  // To what was saved, or to nothing.
  void RollCacheBack() {
    Close();
    fs::remove_all(data_ / "rocksdb");
    if (fs::exists(folder_ / "saved")) fs::rename(folder_ / "saved", data_ / "rocksdb");
    Reopen();
  }

  uint64_t Start(const std::string& spec = "", bool afresh = false) {
    return jobs_->Start(FromText<v1::JobSpec>(spec), afresh).value().number();
  }

  absl::StatusOr<v1::Job> Add(uint64_t number, const std::vector<std::string>& inputs,
                              std::vector<TaskResult> ended = {}) {
    JobBatch batch{std::move(ended)};
    for (const std::string& input : inputs) {
      JobBatch::Waiting& waiting =
          batch.waiting.emplace_back(JobBatch::Waiting{.frame = Compress(input)});
      *waiting.task.mutable_shader()->mutable_input()->mutable_digest() = DigestProtoOf(input);
      waiting.task.set_bytes(waiting.frame.size());
    }
    return jobs_->Add(number, jobs_->Get(number)->shaders(), "tally", std::move(batch));
  }

  // Starts and seals a job.
  uint64_t Run(const std::vector<std::string>& inputs, const std::string& spec = "") {
    const uint64_t number = Start(spec);
    EXPECT_THAT(Add(number, inputs), IsOk());
    EXPECT_THAT(jobs_->Seal(number, "tally"), IsOk());
    return number;
  }

  void Complete(uint64_t number, uint64_t position,
                TaskResult result = {.verdict = v1::VERDICT_VERIFIED}) {
    ASSERT_THAT(jobs_->Complete(number, {{position, std::move(result)}}), IsOk());
  }

  // Its state, and then its shaders that are cached, compiled, failed, waiting and left undone.
  std::string Summary(uint64_t number) const {
    const v1::Job job = jobs_->Get(number).value();
    EXPECT_EQ(job.shaders(),
              job.cached() + job.compiled() + job.failed() + job.waiting() + job.left_undone());
    return absl::StrCat(v1::JobState_Name(job.state()).substr(sizeof("JOB_STATE")), " ",
                        job.cached(), "/", job.compiled(), "/", job.failed(), "/", job.waiting(),
                        "/", job.left_undone());
  }

  const TempDir folder_;
  const fs::path data_ = folder_ / "data";
  Counters counters_{10};
  std::unique_ptr<EntryCache> cache_;
  std::optional<JobStore> jobs_;
};

TEST_F(JobStoreTest, AJobEndsWhenItIsSealedAndNothingWaits) {
  const uint64_t number = Start();
  ASSERT_THAT(Add(number, {"a", "b"}, {{.cached_in = Tier::kDisk}}), IsOk());
  Complete(number, 2);
  Complete(number, 3, {"b", absl::InvalidArgumentError("it is bad")});
  EXPECT_EQ(Summary(number), "OPEN 1/1/1/0/0");
  EXPECT_THAT(jobs_->Seal(number, "another tally"),
              FailsWith(absl::StatusCode::kAborted, "other shaders"));
  ASSERT_THAT(jobs_->Seal(number, "tally"), IsOk());
  Reopen();
  EXPECT_EQ(Summary(number), "DONE 1/1/1/0/0");
  EXPECT_EQ(jobs_->Findings(number).value().at(0).message(), "it is bad");

  const v1::Stats stats = counters_.Snapshot();
  EXPECT_EQ(absl::StrCat(stats.hits(), stats.misses(), stats.errors()), "111");
}

TEST_F(JobStoreTest, ABatchOrAResultThatIsRepeatedCountsOnce) {
  const uint64_t number = Start();
  ASSERT_THAT(Add(number, {"a", "b"}), IsOk());
  EXPECT_EQ(jobs_->Add(number, 0, "tally", {{TaskResult()}}).value().shaders(), 2);
  for (int i = 0; i < 2; ++i) Complete(number, 1);
  EXPECT_EQ(Summary(number), "OPEN 0/1/0/1/0");
  EXPECT_EQ(jobs_->backlog(), 1);
}

TEST_F(JobStoreTest, AnInputIsKeptWhileAnyTaskWaitsForIt) {
  const uint64_t first = Run({"shared"});
  const uint64_t second = Run({"shared"});
  Complete(first, 1);
  Reopen();
  EXPECT_EQ(*cache_->FindBlob(Digest::Of("shared")), "shared");
  ASSERT_THAT(jobs_->Cancel(second), IsOk());
  EXPECT_FALSE(cache_->HasBlob(Digest::Of("shared")));
  EXPECT_EQ(Summary(second), "CANCELLED 0/0/0/0/1");
}

TEST_F(JobStoreTest, TheSameCommandResumesItsUnfinishedJob) {
  const uint64_t number = Start("resume_token: 'x'");
  Reopen();
  EXPECT_EQ(Start("resume_token: 'x'"), number);
  EXPECT_NE(Start("resume_token: 'x' project: 'other'"), number);
  const uint64_t afresh = Start("resume_token: 'x'", /*afresh=*/true);
  EXPECT_EQ(Start("resume_token: 'x'"), afresh);
  EXPECT_NE(Start(), Start());
}

TEST_F(JobStoreTest, WaitingInputsAreBoundedButEveryJobGetsABatchIn) {
  const uint64_t large = Start();
  ASSERT_THAT(Add(large, NumberedTexts(0, 3, 60'000)), IsOk());
  EXPECT_THAT(Add(large, NumberedTexts(3, 1, 60'000)),
              FailsWith(absl::StatusCode::kResourceExhausted, "as much waiting"));
  EXPECT_THAT(Add(Start(), NumberedTexts(4, 1, 60'000)), IsOk());
  for (const uint64_t position : {1, 2, 3}) Complete(large, position);
  EXPECT_THAT(Add(large, NumberedTexts(3, 1, 60'000)), IsOk());
}

TEST_F(JobStoreTest, ADryRunQueuesNothingAndIsNotListed) {
  const uint64_t number = Run({"a", "b"}, "dry_run: true");
  EXPECT_EQ(Summary(number), "DONE 0/0/0/0/2");
  EXPECT_THAT(jobs_->List(), ::testing::IsEmpty());
  EXPECT_FALSE(cache_->HasBlob(Digest::Of("a")));
  EXPECT_THAT(cache_->data().journal().List("job/"), ::testing::IsEmpty());
}

TEST_F(JobStoreTest, OnlyTheLatestHundredEndedJobsAreKept) {
  const uint64_t unfinished = Run({"a"});
  const uint64_t oldest = Start();
  ASSERT_THAT(Add(oldest, {}, {{"bad", absl::InvalidArgumentError("")}}), IsOk());
  ASSERT_THAT(jobs_->Seal(oldest, "tally"), IsOk());
  for (int i = 0; i < 100; ++i) Run({}, "dry_run: true");
  Reopen();
  EXPECT_THAT(jobs_->Get(unfinished), IsOk());
  EXPECT_THAT(jobs_->Get(oldest), FailsWith(absl::StatusCode::kNotFound, "no job 2"));
  EXPECT_THAT(cache_->store().view().ListMetadata("finding/").value(), ::testing::IsEmpty());
}

TEST_F(JobStoreTest, AJobWhoseCacheIsGoneSaysSoAndEnds) {
  const uint64_t number = Run({"a", "b", "c"});
  RollCacheBack();
  EXPECT_EQ(Summary(number), "RUNNING 0/0/0/3/0");
  ASSERT_THAT(jobs_->FailLostTasks(number), IsOk());
  EXPECT_EQ(Summary(number), "DONE 0/0/3/0/0");
  EXPECT_THAT(jobs_->Findings(number).value().at(0).message(),
              HasSubstr("cost 3 of the waiting shaders; run the job again"));
  EXPECT_EQ(Start(), number + 1);
}

TEST_F(JobStoreTest, WhatWasAddedAfterTheCachesCopyCountsAsLostOnceTheRestIsDone) {
  const uint64_t number = Start();
  ASSERT_THAT(Add(number, {"a"}), IsOk());
  SaveCache();
  ASSERT_THAT(Add(number, {"b", "c"}), IsOk());
  ASSERT_THAT(jobs_->Seal(number, "tally"), IsOk());
  RollCacheBack();

  ASSERT_THAT(jobs_->FailLostTasks(number), IsOk());
  EXPECT_EQ(Summary(number), "RUNNING 0/0/0/3/0");
  Complete(number, 1);
  ASSERT_THAT(jobs_->FailLostTasks(number), IsOk());
  EXPECT_EQ(Summary(number), "DONE 0/1/2/0/0");
}

TEST_F(JobStoreTest, AJobThatHasEndedStaysSoWhenItsTasksComeBack) {
  const uint64_t cancelled = Run({"a"});
  const uint64_t done = Run({"b"});
  SaveCache();
  ASSERT_THAT(jobs_->Cancel(cancelled), IsOk());
  Complete(done, 1, {"b", absl::InvalidArgumentError("it is bad")});
  RollCacheBack();
  EXPECT_EQ(Summary(cancelled), "CANCELLED 0/0/0/0/1");
  EXPECT_EQ(Summary(done), "DONE 0/0/1/0/0");
  EXPECT_EQ(jobs_->Findings(done).value().at(0).name(), "(lost)");
  EXPECT_EQ(jobs_->backlog(), 0);
  EXPECT_FALSE(cache_->HasBlob(Digest::Of("a")) || cache_->HasBlob(Digest::Of("b")));
}

TEST_F(JobStoreTest, AResultThatTheStoreLacksIsNoSuccessForAJobThatPins) {
  const uint64_t number = Run({"a"}, "pin: '1.0'");
  Complete(number, 1, {.name = "a", .keys = {Digest::Of("evicted")}});
  EXPECT_EQ(Summary(number), "DONE 0/0/1/0/0");
  EXPECT_THAT(jobs_->Findings(number).value().at(0).message(), HasSubstr("no room to pin it"));
}

}  // namespace
}  // namespace shadercache::testing
