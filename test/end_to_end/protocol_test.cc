// The gRPC contract, as a stock client sees it.

#include <grpcpp/grpcpp.h>

#include "client/rpc/connection.h"
#include "proto/conversions.h"
#include "proto/identity/request_id.h"
#include "proto/size_limits.h"
#include "shadercache/v1/cache.grpc.pb.h"
#include "shadercache/v1/driver_caches.pb.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

v1::Batch BatchOf(const std::vector<std::string>& inputs, bool with_data,
                  v1::VerifyPolicy verify = v1::VERIFY_POLICY_OFF) {
  v1::Batch batch;
  batch.set_verify(verify);
  for (const std::string& input : inputs) {
    v1::Blob& blob = *batch.add_items()->mutable_input();
    *blob.mutable_digest() = DigestProtoOf(input);
    if (with_data) blob.set_data(input);
  }
  return batch;
}

class ProtocolTest : public ::testing::Test {
 protected:
  // A Compile call in progress.
  struct Call {
    Call(v1::ShaderCache::Stub& stub, const v1::Batch& batch) {
      v1::CompileRequest request;
      *request.mutable_batch() = batch;
      reader = stub.Compile(&context, request);
    }
    std::vector<v1::Result> Rest() const {
      std::vector<v1::Result> results;
      for (v1::CompileResponse response; reader->Read(&response);) {
        results.insert(results.end(), response.results().begin(), response.results().end());
      }
      EXPECT_EQ(reader->Finish().error_message(), "");
      return results;
    }

    grpc::ClientContext context;
    std::unique_ptr<grpc::ClientReader<v1::CompileResponse>> reader;
  };

  std::vector<v1::Result> Compile(const v1::Batch& batch) { return Call(*stub_, batch).Rest(); }

  v1::LookupResponse Lookup(const v1::Batch& batch, grpc::StatusCode expected = grpc::OK) {
    v1::LookupRequest request;
    *request.mutable_batch() = batch;
    grpc::ClientContext context;
    v1::LookupResponse response;
    EXPECT_EQ(stub_->Lookup(&context, request, &response).error_code(), expected);
    return response;
  }

  // Keeps the one worker busy for longer than any test.
  std::unique_ptr<Call> OccupyWorker() {
    Await("earlier jobs", [&] { return daemon_.Stats().running() == 0; });
    auto call =
        std::make_unique<Call>(*stub_, BatchOf({ReadFile(CasePath("slow-many-loops"))}, true));
    Await("the worker", [&] { return daemon_.Stats().running() == 1; });
    return call;
  }

  Daemon daemon_{{"--workers", "1", "--time-limit", "600", "--max-queue", "8"}};
  std::unique_ptr<v1::ShaderCache::Stub> stub_ = v1::ShaderCache::NewStub(
      grpc::CreateChannel(daemon_.address(), grpc::InsecureChannelCredentials()));
};

TEST_F(ProtocolTest, AHitNeedsOnlyADigestAndBringsEverything) {
  const std::string input = NumberedShader(0);
  EXPECT_TRUE(Lookup(BatchOf({input}, false)).results(0).has_miss());
  EXPECT_EQ(Compile(BatchOf({input}, false)).at(0).error().code(), grpc::NOT_FOUND);
  EXPECT_EQ(daemon_.Stats().compiles(), 0);
  EXPECT_FALSE(Compile(BatchOf({input}, true, v1::VERIFY_POLICY_REQUIRED)).at(0).hit());

  const v1::Result hit = Lookup(BatchOf({input}, false)).results(0);
  EXPECT_TRUE(hit.hit());
  EXPECT_EQ(hit.shader().verdict(), v1::VERDICT_VERIFIED);
  EXPECT_EQ(hit.shader().reflection().bindings_size(), 2);
  EXPECT_EQ(Digest::Of(hit.shader().artifact().data()).bytes(),
            hit.shader().artifact().digest().sha256());
  const Digest fingerprint = Digest::FromHex(daemon_.Stats().toolchains(0).fingerprint()).value();
  EXPECT_EQ(hit.shader().key(), CacheKey(RequestId(Digest::Of(input), ""), fingerprint).bytes());

  // The input was kept, so other options need no upload either.
  v1::Batch smaller = BatchOf({input}, false);
  smaller.mutable_items(0)->mutable_options()->set_level(v1::LEVEL_SIZE);
  EXPECT_TRUE(Lookup(smaller).results(0).miss().has_input());
  EXPECT_TRUE(Compile(smaller).at(0).has_shader());
}

TEST_F(ProtocolTest, AShaderIsCountedOnceHoweverManyCallsItTakes) {
  v1::Batch batch = BatchOf({NumberedShader(0)}, true);
  batch.mutable_items(0)->set_ask_id(42);
  Lookup(batch);
  Compile(batch);
  Lookup(batch);
  EXPECT_EQ(daemon_.Stats().misses(), 1);
  EXPECT_EQ(daemon_.Stats().hits(), 0);
}

TEST_F(ProtocolTest, ManyRequestsForOneKeyCauseOneCompile) {
  std::vector<std::unique_ptr<Call>> calls(60);
  for (size_t i = 0; i < calls.size(); ++i) {
    calls[i] = std::make_unique<Call>(
        *stub_, BatchOf({NumberedShader(0)}, true, static_cast<v1::VerifyPolicy>((i + 2) % 3)));
  }
  for (size_t i = 0; i < calls.size(); ++i) {
    const v1::Verdict verdict = calls[i]->Rest().at(0).shader().verdict();
    EXPECT_TRUE(verdict == v1::VERDICT_VERIFIED || (i % 3 == 0 && verdict == v1::VERDICT_SKIPPED));
  }
  EXPECT_EQ(daemon_.Stats().compiles(), 1);
  EXPECT_EQ(daemon_.Stats().proofs().at("proved"), 1);
}

TEST_F(ProtocolTest, ALaterCheckWithdrawsAWrongShaderThroughTheLog) {
  const std::string input = ReadFile(CasePath("ssa-lost-update"));
  const v1::Shader unchecked = Compile(BatchOf({input}, true)).at(0).shader();
  EXPECT_EQ(unchecked.verdict(), v1::VERDICT_SKIPPED);
  EXPECT_EQ(
      Compile(BatchOf({input}, false, v1::VERIFY_POLICY_BEST_EFFORT)).at(0).shader().verdict(),
      v1::VERDICT_FALLBACK);
  EXPECT_EQ(daemon_.Stats().compiles(), 1);

  // The failed proof replaces the shader, and then its counterexample bans it.
  daemon_.AwaitChecks();
  const v1::LookupResponse later = Lookup(BatchOf({input}, false));
  EXPECT_NE(later.results(0).shader().artifact().data(), unchecked.artifact().data());
  EXPECT_EQ(later.invalidation_head(), 2);
  grpc::ClientContext context;
  v1::ListInvalidationsResponse log;
  ASSERT_TRUE(stub_->ListInvalidations(&context, {}, &log).ok());
  ASSERT_EQ(log.invalidations_size(), 2);
  EXPECT_FALSE(log.invalidations(0).has_wrong());
  EXPECT_EQ(log.invalidations(1).wrong().sha256(), unchecked.artifact().digest().sha256());
  EXPECT_EQ(log.invalidations(0).number(), 1);
  EXPECT_EQ(log.invalidations(0).key(), unchecked.key());
}

TEST_F(ProtocolTest, ADifferenceIsLoggedEvenWithNoEarlierEntryToCompare) {
  Compile(BatchOf({NumberedShader(0)}, true, v1::VERIFY_POLICY_BEST_EFFORT));
  daemon_.AwaitChecks();
  EXPECT_EQ(Lookup({}).invalidation_head(), 0);
  Compile(BatchOf({ReadFile(CasePath("ssa-lost-update"))}, true, v1::VERIFY_POLICY_BEST_EFFORT));
  daemon_.AwaitChecks();
  EXPECT_EQ(Lookup({}).invalidation_head(), 1);
}

TEST_F(ProtocolTest, HitsNeverWaitBehindACompile) {
  Compile(BatchOf({NumberedShader(0)}, true));
  const auto busy = OccupyWorker();
  EXPECT_TRUE(Lookup(BatchOf({NumberedShader(0)}, false)).results(0).hit());
  Call mixed(*stub_, BatchOf({NumberedShader(1), NumberedShader(0)}, true));
  v1::CompileResponse first;
  ASSERT_TRUE(mixed.reader->Read(&first));
  EXPECT_EQ(first.results(0).index(), 1);
  EXPECT_EQ(daemon_.Stats().running(), 1);
}

TEST_F(ProtocolTest, CancellingOrADeadlineFreesTheQueueButNotOthersWork) {
  const auto busy = OccupyWorker();
  const auto queued = [&](uint64_t count) {
    Await("the queue", [&] { return daemon_.Stats().queued() == count; });
  };
  const Call staying(*stub_, BatchOf({NumberedShader(1)}, true));
  queued(1);
  Call leaving(*stub_, BatchOf({NumberedShader(1), NumberedShader(2), NumberedShader(3)}, true));
  queued(3);
  leaving.context.TryCancel();
  queued(1);

  const shc::Client client(ClientDesc(daemon_.address()));
  EXPECT_EQ(client.Get({}, RequestFor(NumberedShader(4)), 200)->status, SHC_TIMEOUT);
  queued(1);
}

TEST_F(ProtocolTest, AFullQueueRefusesAtOnceAndOurClientTriesAgain) {
  std::vector<std::string> inputs(40);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = NumberedShader(i);
  for (const shc::Result& result :
       GetAll(shc::Client(ClientDesc(daemon_.address())), inputs,
              ProfileWith({.level = SHC_LEVEL_SIZE, .verify = SHC_VERIFY_OFF}))) {
    EXPECT_EQ(result->status, SHC_OK);
  }
  EXPECT_EQ(daemon_.Stats().misses(), inputs.size());

  const auto busy = OccupyWorker();
  Call flood(*stub_, BatchOf(inputs, true));
  v1::CompileResponse refused;
  ASSERT_TRUE(flood.reader->Read(&refused));
  EXPECT_EQ(refused.results_size(), 32);
  EXPECT_EQ(refused.results(0).error().code(), grpc::RESOURCE_EXHAUSTED);
}

TEST_F(ProtocolTest, LargeBlobsAndBatchesFitStockMessages) {
  std::vector<std::string> inputs = {PaddedShader(0, 6 * kMiB)};
  for (int i = 1; i <= 6; ++i) inputs.push_back(PaddedShader(i, 900'000));
  for (const shc_origin origin : {SHC_ORIGIN_COMPILED, SHC_ORIGIN_DAEMON}) {
    const auto results = GetAll(shc::Client(ClientDesc(daemon_.address())), inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(results[i]->origin, origin) << results[i]->message;
      EXPECT_EQ(results[i]->verdict, SHC_VERDICT_VERIFIED);
      EXPECT_NEAR(results[i]->size, inputs[i].size(), 1000);
    }
  }
}

TEST_F(ProtocolTest, NoClientCanPutBytesUnderAnothersName) {
  v1::Batch batch = BatchOf({NumberedShader(0), NumberedShader(1)}, true);
  batch.mutable_items(0)->mutable_input()->set_data(NumberedShader(2));
  const std::vector<v1::Result> results = Compile(batch);
  EXPECT_EQ(results.at(0).error().code(), grpc::INVALID_ARGUMENT);
  EXPECT_TRUE(results.at(1).has_shader());

  for (const uint64_t claimed_size : {uint64_t{5}, uint64_t{kMaxBlobBytes + 1}}) {
    grpc::ClientContext context;
    v1::UploadResponse response;
    v1::UploadRequest request;
    *request.mutable_digest() = DigestProtoOf("right");
    request.mutable_digest()->set_size_bytes(claimed_size);
    request.set_chunk("wrong");
    const auto writer = stub_->Upload(&context, &response);
    writer->WriteLast(request, {});
    EXPECT_EQ(writer->Finish().error_code(), grpc::INVALID_ARGUMENT);
  }
}

TEST_F(ProtocolTest, TheDaemonItselfChecksADriverCachesHeader) {
  const Daemon daemon({"--device", "none", "--max-driver-cache", "1MiB"});
  const Connection connection(daemon.address());
  const Method<v1::PublishDriverCacheRequest, v1::PublishDriverCacheResponse> publish{
      "/shadercache.v1.DriverCaches/Publish"};
  for (const uint32_t vendor : {1, 2}) {
    const uint32_t header[8] = {32, 1, vendor};
    const std::string_view bytes(reinterpret_cast<const char*>(header), sizeof(header));
    v1::PublishDriverCacheRequest request;
    request.mutable_name()->set_application("game");
    request.mutable_name()->set_slot("all");
    request.mutable_name()->mutable_vulkan()->set_vendor_id(2);
    request.mutable_name()->mutable_vulkan()->set_pipeline_cache_uuid(std::string(16, '\0'));
    *request.mutable_digest() = DigestProtoOf(bytes);
    EXPECT_EQ(connection.SendChunks(publish, request, bytes, {}).code(),
              vendor == 2 ? absl::StatusCode::kOk : absl::StatusCode::kInvalidArgument);
  }
}

TEST_F(ProtocolTest, APurgeThatIsEmptyOrNotUnderstoodTakesNothing) {
  Compile(BatchOf({NumberedShader(0)}, true));
  const AdminClient admin(daemon_.address());
  v1::PurgeRequest request;
  EXPECT_THAT(admin.Purge(request), FailsWith(absl::StatusCode::kInvalidArgument, "filter"));
  request.set_all(true);
  v1::PurgeRequest::GetReflection()->MutableUnknownFields(&request)->AddVarint(999, 1);
  EXPECT_THAT(admin.Purge(request), FailsWith(absl::StatusCode::kUnimplemented, "upgrade"));
  EXPECT_EQ(daemon_.Stats().entries(), 1);
}

TEST_F(ProtocolTest, MalformedBatchesAreRefused) {
  Lookup(BatchOf(std::vector<std::string>(kMaxBatchItems + 1), false), grpc::INVALID_ARGUMENT);
  v1::Batch batch = BatchOf({"x"}, false);
  batch.mutable_items(0)->mutable_input()->mutable_digest()->set_sha256("short");
  EXPECT_EQ(Lookup(batch).results(0).error().code(), grpc::INVALID_ARGUMENT);
  batch.mutable_options()->add_passes("-o");
  Lookup(batch, grpc::INVALID_ARGUMENT);
  EXPECT_TRUE(Compile({}).empty());
  EXPECT_THAT(AdminClient(daemon_.address()).Shutdown(),
              FailsWith(absl::StatusCode::kPermissionDenied, "SIGTERM"));
}

}  // namespace
}  // namespace shadercache::testing
