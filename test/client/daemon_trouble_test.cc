// What the command makes of trouble that a daemon reports. The daemon is a stand-in that gives
// prepared answers.

#include <absl/time/clock.h>
#include <grpcpp/grpcpp.h>

#include "shadercache/v1/admin.grpc.pb.h"
#include "shadercache/v1/cache.grpc.pb.h"
#include "shadercache/v1/farm.grpc.pb.h"
#include "shadercache/v1/upkeep.grpc.pb.h"
#include "test/support/checks.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

using grpc::ServerContext;
using ::testing::ContainsRegex;

class FakeDaemon final : public v1::Admin::Service,
                         public v1::Upkeep::Service,
                         public v1::ShaderCache::Service,
                         public v1::Farm::Service {
 public:
  grpc::Status Identify(ServerContext* /*context*/, const v1::IdentifyRequest* /*request*/,
                        v1::Identity* identity) override {
    identity->add_roles("read");
    return grpc::Status::OK;
  }
  grpc::Status GetStats(ServerContext* /*context*/, const v1::GetStatsRequest* /*request*/,
                        v1::Stats* response) override {
    *response = stats;
    response->set_no_device_reason("--device none");
    response->add_toolchains()->set_name("linked");
    return grpc::Status::OK;
  }
  grpc::Status Purge(ServerContext* /*context*/, const v1::PurgeRequest* request,
                     grpc::ServerWriter<v1::PurgeCounts>* writer) override {
    v1::PurgeCounts counts;
    *counts.mutable_unknown_keys() = request->keys();
    writer->Write(counts);
    return grpc::Status::OK;
  }
  grpc::Status ListPins(ServerContext* /*context*/, const v1::ListPinsRequest* /*request*/,
                        v1::ListPinsResponse* response) override {
    for (const int missing : {0, 2}) {
      v1::Pin& pin = *response->add_pins();
      pin.set_shaders(5);
      pin.set_missing(missing);
    }
    return grpc::Status::OK;
  }

  // Every lookup misses.
  grpc::Status KeepLookingUp(
      ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::LookupResponse, v1::LookupRequest>* stream) override {
    for (v1::LookupRequest request; stream->Read(&request);) {
      v1::LookupResponse response;
      response.add_results()->mutable_miss();
      stream->Write(response);
    }
    return grpc::Status::OK;
  }
  // No upload is kept.
  grpc::Status Upload(ServerContext* /*context*/, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadResponse* /*response*/) override {
    for (v1::UploadRequest request; reader->Read(&request);) {
    }
    ++uploads;
    return {upload_code, "it is larger than the whole store"};
  }

  grpc::Status StartJob(ServerContext* /*context*/, const v1::StartJobRequest* /*request*/,
                        v1::Job* response) override {
    job_.Clear();
    job_.set_state(v1::JOB_STATE_OPEN);
    *response = job_;
    return grpc::Status::OK;
  }
  grpc::Status AddToJob(ServerContext* /*context*/, const v1::AddToJobRequest* request,
                        v1::AddToJobResponse* response) override {
    for (int i = 0; i < request->items_size(); ++i) {
      if (!request->items(i).input().has_data()) response->add_inputs_wanted(i);
    }
    if (response->inputs_wanted().empty()) {
      job_.set_compiled(job_.compiled() + request->items_size());
      job_.set_failed(job_.failed() + request->unreadable_size());
      job_.set_shaders(job_.compiled() + job_.failed());
      job_.set_tally(request->tally());
    }
    *response->mutable_job() = job_;
    return grpc::Status::OK;
  }
  grpc::Status SealJob(ServerContext* /*context*/, const v1::SealJobRequest* /*request*/,
                       v1::Job* response) override {
    *response = job_;
    response->set_state(v1::JOB_STATE_DONE);
    return grpc::Status::OK;
  }
  grpc::Status ListFindings(ServerContext* /*context*/, const v1::ListFindingsRequest* /*request*/,
                            grpc::ServerWriter<v1::Finding>* /*writer*/) override {
    return grpc::Status::OK;
  }

  v1::Stats stats;
  std::atomic<grpc::StatusCode> upload_code = grpc::StatusCode::OK;
  std::atomic<int> uploads = 0;

 private:
  v1::Job job_;
};

class DaemonTroubleTest : public ::testing::Test {
 protected:
  Exit RunCommand(Words arguments) const {
    arguments.insert(arguments.begin(), {kCommand, "--server", address_});
    return Execute(arguments);
  }

  TempDir folder_;
  const std::string address_ = "unix:" + folder_ / "socket";
  FakeDaemon daemon_;
  v1::StoreHealth& store_ = *daemon_.stats.mutable_store();
  const std::unique_ptr<grpc::Server> server_ =
      grpc::ServerBuilder()
          .AddListeningPort(address_, grpc::InsecureServerCredentials())
          .RegisterService(static_cast<v1::Admin::Service*>(&daemon_))
          .RegisterService(static_cast<v1::Upkeep::Service*>(&daemon_))
          .RegisterService(static_cast<v1::ShaderCache::Service*>(&daemon_))
          .RegisterService(static_cast<v1::Farm::Service*>(&daemon_))
          .BuildAndStart();
};

TEST_F(DaemonTroubleTest, AStoreThatCannotBeWrittenIsAProblem) {
  EXPECT_THAT(RunCommand({"doctor"}).out, ContainsRegex("ok +store"));
  for (std::string* error : {store_.mutable_cache_error(), store_.mutable_journal_error()}) {
    *error = "No space left";
    const Exit exit = RunCommand({"doctor"});
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(exit.out, ContainsRegex("problem +store +[a-z, ]+: No space left"));
    EXPECT_THAT(exit.out, Not(ContainsRegex("ok +store")));
    EXPECT_THAT(RunCommand({"stats"}).out, HasSubstr("No space left"));
    error->clear();
  }
}

TEST_F(DaemonTroubleTest, DamageARecentLossAndRefusedConnectionsAreWarnings) {
  const auto lose_journal = [&](int days_ago) {
    store_.set_journal_lost_at(absl::ToUnixSeconds(absl::Now() - absl::Hours(24 * days_ago)));
  };
  lose_journal(15);
  EXPECT_THAT(RunCommand({"doctor"}).out, ContainsRegex("ok +store"));
  lose_journal(13);
  store_.set_damage_found(2);
  store_.set_last_damage("a bad block");
  daemon_.stats.set_refused_connections(7);
  const Exit exit = RunCommand({"doctor"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out, ContainsRegex("warning +store +damage was found 2 times"));
  EXPECT_THAT(exit.out, ContainsRegex("warning +store +withdrawals and pins from before"));
  EXPECT_THAT(exit.out, ContainsRegex("warning +connection +7 connections"));
  const std::string stats = RunCommand({"stats"}).out;
  for (const char* part : {"a bad block", "may be lost", "7 connections"})
    EXPECT_THAT(stats, HasSubstr(part));
}

TEST_F(DaemonTroubleTest, EachUnknownKeyOfAPurgeIsAnError) {
  const Words keys = {std::string(64, 'a'), std::string(64, 'b')};
  const Exit exit = RunCommand({"purge", keys[0], keys[1], "--json"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(exit.Line()["unknown_keys"], keys);
  for (const std::string& key : keys)
    EXPECT_THAT(exit.err, HasSubstr(key + ": the daemon never had this key"));
  EXPECT_EQ(RunCommand({"purge", "--all"}).status, 0);
}

TEST_F(DaemonTroubleTest, APinShowsWhatItLacks) {
  EXPECT_THAT(RunCommand({"pin", "--list"}).out,
              ContainsRegex("5 shaders, since .*5 shaders, 2 missing"));
  EXPECT_EQ(RunCommand({"pin", "--list", "--json"}).Lines().at(0).at("missing"), 0);
}

TEST_F(DaemonTroubleTest, AShaderThatTheDaemonCannotKeepFailsAlone) {
  const std::string large = WriteFile(folder_ / "in/b.spv", std::string(2 << 20, 'x'));
  for (const char* name : {"in/a.spv", "in/c.spv"}) WriteFile(folder_ / name, name);
  for (const grpc::StatusCode code :
       {grpc::StatusCode::RESOURCE_EXHAUSTED, grpc::StatusCode::FAILED_PRECONDITION,
        grpc::StatusCode::OK}) {
    daemon_.upload_code = code;
    const Exit prewarm = RunCommand({"prewarm", folder_ / "in", "--timeout", "60"});
    EXPECT_THAT(prewarm.out, HasSubstr("2 compiled, 1 failed")) << prewarm.err;
    if (code == grpc::StatusCode::OK) continue;
    EXPECT_THAT(RunCommand({"compile", large, "-o", folder_ / "out", "--timeout", "60"}).err,
                HasSubstr("b.spv: it is larger than the whole store"));
    EXPECT_EQ(daemon_.uploads.exchange(0), 2) << "one for each command";
  }
}

}  // namespace
}  // namespace shadercache::testing
