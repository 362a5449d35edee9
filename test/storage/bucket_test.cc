#include "storage/shared/bucket.h"

#include <future>

#include <absl/strings/match.h>
#include <httplib.h>

#include "test/support/checks.h"
#include "test/support/cluster_servers.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;

absl::StatusOr<BucketAddress> Parse(const std::string& name,
                                    std::map<std::string, std::string> variables = {}) {
  variables.insert({{"AWS_ACCESS_KEY_ID", "id"}, {"AWS_SECRET_ACCESS_KEY", "secret"}});
  return BucketAddress::Parse(name, [&](const char* variable) { return variables[variable]; });
}

TEST(BucketAddressTest, FollowsTheVariablesOfAws) {
  EXPECT_EQ(Parse("s3://art/a/b/")->prefix, "a/b/");
  EXPECT_EQ(Parse("s3://art")->prefix, "");
  EXPECT_EQ(Parse("s3://art", {{"AWS_DEFAULT_REGION", "eu-west-1"}})->url,
            "https://art.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(Parse("s3://art", {{"AWS_REGION", "cn-north-1"}})->url,
            "https://art.s3.cn-north-1.amazonaws.com.cn/");
  EXPECT_EQ(Parse("s3://my.art")->url, "https://s3.us-east-1.amazonaws.com/my.art/");
  EXPECT_EQ(
      Parse("s3://art", {{"AWS_ENDPOINT_URL", "http://a"}, {"AWS_ENDPOINT_URL_S3", "http://b:1/"}})
          ->url,
      "http://b:1/art/");
  EXPECT_THAT(Parse("s3://art", {{"AWS_SECRET_ACCESS_KEY", ""}}),
              FailsWith(StatusCode::kInvalidArgument, "AWS_SECRET_ACCESS_KEY"));
  for (const char* name : {"art", "s3://art/a b", "s3://art/../x", "s3://art?x"})
    EXPECT_THAT(Parse(name), FailsWith(StatusCode::kInvalidArgument, "s3://BUCKET")) << name;
}

// No real server misbehaves on request.
class ScriptedBucketTest : public ::testing::Test {
 protected:
  // Once the handlers are set.
  BucketAddress Listen() {
    setenv("no_proxy", "127.0.0.1", 1);
    server_.set_keep_alive_max_count(1);
    const int port = server_.bind_to_any_port("127.0.0.1");
    listening_ = std::jthread([this] { server_.listen_after_bind(); });
    return *Parse("s3://art", {{"AWS_ENDPOINT_URL", "http://127.0.0.1:" + std::to_string(port)}});
  }
  void TearDown() override { server_.stop(); }

  httplib::Server server_;
  std::jthread listening_;
};

TEST_F(ScriptedBucketTest, RetriesWhatMayPassAndNothingElse) {
  std::vector<std::pair<int, std::string>> script;
  std::atomic<size_t> asked = 0;
  server_.Put(".*", [&](const httplib::Request&, httplib::Response& response) {
    const auto& [code, error] = script.at(std::min(asked++, script.size() - 1));
    response.status = code;
    response.set_content("<Error><Code>" + error + "</Code></Error>", "text/xml");
  });
  Bucket bucket(Listen());
  const auto put = [&](decltype(script) answers) {
    script = std::move(answers);
    asked = 0;
    return bucket.Put("a", "bytes");
  };
  EXPECT_THAT(put({{503, "SlowDown"},
                   {400, "RequestTimeout"},
                   {409, "ConditionalRequestConflict"},
                   {200, ""}}),
              IsOk());
  EXPECT_THAT(put({{500, "InternalError"}}),
              FailsWith(StatusCode::kUnavailable, "500 InternalError"));
  EXPECT_EQ(asked, 4);
  EXPECT_THAT(put({{403, "AccessDenied"}, {200, ""}}),
              FailsWith(StatusCode::kPermissionDenied, "403 AccessDenied"));
}

TEST_F(ScriptedBucketTest, OnlyAServiceThatIsAwayIsUnavailable) {
  // An object's name is the status that it gets.
  const auto answer = [](const httplib::Request& request, httplib::Response& response) {
    response.status = std::stoi(request.matches[1]);
  };
  server_.Get("/art/(.*)", answer).Put("/art/(.*)", answer).Delete("/art/(.*)", answer);
  Bucket bucket(Listen());
  for (const char* code : {"400", "401", "403", "405", "413"}) {
    const auto is_refused = FailsWith(StatusCode::kPermissionDenied, code);
    EXPECT_THAT(bucket.Get(code), is_refused);
    EXPECT_THAT(bucket.Put(code, ""), is_refused);
    EXPECT_THAT(bucket.Delete(code), is_refused);
  }
  // The last three: a wrong region, no such bucket, and no conditional writes.
  for (const char* code : {"429", "301", "404", "501"})
    EXPECT_THAT(bucket.PutIfAbsent(code, ""), FailsWith(StatusCode::kUnavailable, code));
}

TEST_F(ScriptedBucketTest, KeysFromAFileAreRotatedWithoutARestart) {
  const TempDir folder;
  const auto write_keys = [&](const std::string& id) {
    return WriteFile(folder / "keys", "[default]\naws_access_key_id = " + id +
                                          "\naws_secret_access_key = s\naws_session_token = " + id);
  };
  std::vector<std::string> used;
  server_.Put(".*", [&](const httplib::Request& request, httplib::Response& response) {
    used.push_back(request.get_header_value("x-amz-security-token"));
    EXPECT_THAT(request.get_header_value("Authorization"), HasSubstr("=" + used.back() + "/"));
    if (used.back() == "expiring") write_keys("renewed");
    if (used.back() == "expiring" || used.back() == "revoked") response.status = 403;
  });
  BucketAddress address = Listen();
  address.credentials_file = write_keys("first");
  address.profile = "default";
  Bucket bucket(address);
  EXPECT_THAT(bucket.Put("a", ""), IsOk());
  // The file is caught while it is being rewritten.
  WriteFile(folder / "keys", "[def");
  EXPECT_THAT(bucket.Put("a", ""), IsOk());
  write_keys("expiring");
  EXPECT_THAT(bucket.Put("a", ""), IsOk());
  write_keys("revoked");
  EXPECT_THAT(bucket.Put("a", ""), FailsWith(StatusCode::kPermissionDenied, "403"));
  EXPECT_THAT(used, ElementsAre("first", "first", "expiring", "renewed", "revoked"));
}

TEST_F(ScriptedBucketTest, ARequestThatStallsIsTriedAgainWhileOthersAreAnswered) {
  const auto tries = std::make_shared<std::atomic<int>>();
  server_.Put(".*/slow", [tries](const httplib::Request&, httplib::Response&) {
    const bool is_first = ++*tries == 1;
    for (int wait = 0; is_first && *tries == 1 && wait < 1000; ++wait) usleep(10'000);
  });
  server_.Put(".*", [](const httplib::Request&, httplib::Response&) {});
  Bucket bucket(Listen());
  auto slow = std::async(std::launch::async, [&] { return bucket.Put("slow", "a"); });
  while (slow.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
    EXPECT_THAT(bucket.Put("quick", "a"), IsOk());
  EXPECT_THAT(slow.get(), IsOk());
  EXPECT_EQ(*tries, 2);
}

TEST_F(ScriptedBucketTest, AnEmptyPageThatIsTruncatedIsNotTheEnd) {
  server_.Get(".*", [](const httplib::Request& request, httplib::Response& response) {
    const std::string page =
        request.get_param_value("continuation-token") == "a+b/="
            ? "<Contents><Key>x/late</Key></Contents>"
            : "<IsTruncated>true</IsTruncated><NextContinuationToken>a+b/=</NextContinuationToken>";
    response.set_content("<ListBucketResult>" + page + "</ListBucketResult>", "text/xml");
  });
  EXPECT_THAT(Bucket(Listen()).List("x/", "").value(), ElementsAre("late"));
}

TEST_F(ScriptedBucketTest, ADaemonDoesNotUseAServerThatIgnoresConditionalWrites) {
  struct Objects {
    std::mutex mutex;
    std::map<std::string, std::string> by_path;
  };
  const auto objects = std::make_shared<Objects>();
  server_.Put(".*", [objects](const httplib::Request& request, httplib::Response&) {
    const std::lock_guard lock(objects->mutex);
    objects->by_path[request.path] = request.body;
  });
  server_.Get(".*", [objects](const httplib::Request& request, httplib::Response& response) {
    const std::lock_guard lock(objects->mutex);
    if (objects->by_path.contains(request.path)) {
      response.body = objects->by_path[request.path];
    } else {
      response.status = 404;
      response.body = "<Error><Code>NoSuchKey</Code></Error>";
    }
  });
  const BucketAddress address = Listen();
  setenv("AWS_ENDPOINT_URL_S3", address.url.substr(0, address.url.rfind("/art/")).c_str(), 1);
  setenv("AWS_ACCESS_KEY_ID", "id", 1);
  setenv("AWS_SECRET_ACCESS_KEY", "secret", 1);
  const Daemon daemon({"--s3", "s3://art", "--device", "none"});
  Await("the refusal", [&] {
    return absl::StrContains(daemon.Stats().shared_tier().link().reason(), "If-None-Match");
  });
  EXPECT_FALSE(daemon.Stats().shared_tier().link().up());
}

TEST(BucketTest, KeepsListsAndGuardsObjectsOnARealServer) {
  if (!ClusterServerPrograms()) GTEST_SKIP() << "needs deploy/setup.sh --with-cluster";
  const ClusterServers servers;
  Bucket bucket(ClusterServers::Address());
  const std::string large(3 << 20, '\0');
  for (const char* name : {"x/1", "x/2", "x/3", "y/1"})
    ASSERT_THAT(bucket.Put(name, large), IsOk());
  EXPECT_EQ(bucket.Get("x/1").value(), large);
  ASSERT_THAT(bucket.Delete("x/3"), IsOk());
  EXPECT_THAT(bucket.Get("x/3"), FailsWith(StatusCode::kNotFound, ""));
  EXPECT_THAT(bucket.List("x/", "").value(), ElementsAre("1", "2"));
  EXPECT_THAT(bucket.List("x/", "1").value(), ElementsAre("2"));
  // The same object, by a name that it was not written under.
  EXPECT_THAT(Bucket(ClusterServers::Address(ClusterServers::BucketName() + "/x")).Get("1"),
              FailsWith(StatusCode::kDataLoss, "damaged"));

  std::vector<std::future<absl::Status>> rivals(8);
  for (auto& rival : rivals)
    rival = std::async(std::launch::async, [&] { return bucket.PutIfAbsent("once", "a"); });
  EXPECT_EQ(std::ranges::count_if(rivals, [](auto& rival) { return rival.get().ok(); }), 1);

  BucketAddress stranger = ClusterServers::Address();
  stranger.credentials.secret_key = "wrong";
  EXPECT_THAT(Bucket(stranger).Get("x/1"), FailsWith(StatusCode::kPermissionDenied, "403"));
}

}  // namespace
}  // namespace shadercache::testing
