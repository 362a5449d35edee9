// Who gets in, over gRPC and HTTP, and what each may do.

#include "test/support/access_test.h"

#include <csignal>
#include <fstream>

#include <httplib.h>

#include "shadercache/v1/driver_caches.pb.h"
#include "shadercache/v1/farm.pb.h"
#include "test/support/engine.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;

// An empty message is a request of any type, and any response parses as one.
absl::Status CallByPath(const Daemon& daemon, const Credentials& credentials,
                        const std::string& path) {
  const Method<v1::ListPinsRequest, v1::ListPinsRequest> method{path.c_str()};
  bool is_answered = false;
  const absl::Status status =
      Connection(daemon.address(), credentials).Stream(method, {}, {}, [&](const auto&) {
        is_answered = true;
        return false;
      });
  return is_answered ? absl::OkStatus() : status;
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsUnauthenticated(status) ||
         std::string(status.message()).find("takes the role") != std::string::npos;
}

// From the .proto files, so that a new one cannot be forgotten.
std::map<std::string, std::string> PathsOfAllCalls() {
  // Only what is used gets linked.
  v1::Job::descriptor();
  v1::DriverCacheName::descriptor();
  std::map<std::string, std::string> paths = {{"Watch", "/grpc.health.v1.Health/Watch"}};
  for (const fs::path& proto : fs::directory_iterator(SOURCE_DIR "/proto/shadercache/v1")) {
    const auto* file = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
        "shadercache/v1/" + proto.filename().string());
    if (file == nullptr) throw std::runtime_error(proto.string() + " is not linked");
    for (int s = 0; s < file->service_count(); ++s) {
      const auto& service = *file->service(s);
      for (int m = 0; m < service.method_count(); ++m)
        paths[service.method(m)->name()] =
            "/" + service.full_name() + "/" + service.method(m)->name();
    }
  }
  return paths;
}

TEST_F(AccessTest, EveryCallRefusesAMissingAWrongAndALesserToken) {
  const std::set<std::string> readers = {"read", "compile", "admin"};
  const std::pair<std::set<std::string>, Words> table[] = {
      {{"read", "compile", "publish", "admin"}, {"Identify"}},
      {readers,
       {"Lookup",   "KeepLookingUp", "Download",     "ListInvalidations", "ReportHits",
        "GetStats", "Explain",       "Reproduce",    "CheckPack",         "Fetch",
        "GetJob",   "ListJobs",      "ListFindings", "ListPins",          "Watch",
        "List",     "ListParts",     "FetchPart",    "GetProgress",       "ReportUncached"}},
      {{"compile", "admin"},
       {"Compile", "Upload", "Verify", "StartJob", "AddToJob", "SealJob", "CancelJob", "Record",
        "Export"}},
      {{"publish", "admin"}, {"Publish"}},
      {{"admin"}, {"Reverify", "SelfTest", "BackUp", "Shutdown", "Purge", "Unpin", "Remove"}}};
  std::map<std::string, std::string> paths = PathsOfAllCalls();
  for (const auto& [allowed, calls] : table) {
    for (const std::string& call : calls) {
      SCOPED_TRACE(call);
      const std::string path = paths.at(call);
      paths.erase(call);
      EXPECT_THAT(CallByPath(*daemon_, As("nobody"), path),
                  FailsWith(StatusCode::kUnauthenticated, "needs a token"));
      EXPECT_THAT(CallByPath(*daemon_, As("stranger"), path),
                  FailsWith(StatusCode::kUnauthenticated, "does not know"));
      for (const char* role : {"read", "compile", "publish", "admin"}) {
        const absl::Status status = CallByPath(*daemon_, As(role), path);
        if (allowed.contains(role)) {
          EXPECT_FALSE(IsRefusal(status) || absl::IsUnimplemented(status) ||
                       absl::IsUnavailable(status))
              << role << ": " << status;
        } else {
          EXPECT_THAT(status, FailsWith(StatusCode::kPermissionDenied, "takes the role")) << role;
        }
      }
    }
  }
  EXPECT_THAT(paths, ::testing::IsEmpty());
  EXPECT_THAT(CallByPath(*daemon_, As("nobody"), "/grpc.health.v1.Health/Check"), IsOk());
  EXPECT_TRUE(absl::IsUnimplemented(CallByPath(
      *daemon_, As("nobody"), "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")));

  const Exit exit = daemon_->Stop(SIGTERM);
  EXPECT_THAT(exit.err, HasSubstr("msg=denied"));
  EXPECT_THAT(exit.err + exit.out + ReadFile(access_), Not(HasSubstr("shc_")));
}

TEST_F(AccessTest, EveryRouteRefusesAMissingAWrongAndALesserToken) {
  const std::string key =
      RunAs("compile", {"compile", ExamplePath("blur.frag"), "-o", folder_ / "out", "--json"})
          .Line()["key"];
  httplib::Client client("https://" + daemon_->http_address());
  client.set_ca_cert_path(tls_.Cert("ca"));
  const auto status = [&](const std::string& name, const std::string& path) {
    client.set_bearer_token_auth(tokens_[name]);
    const httplib::Result result = client.Get(path);
    return result ? result->status : 0;
  };
  const std::string shader = "/api/shaders/" + key;
  std::map<std::string, int> routes = {{"/", 200},
                                       {"/metrics", 200},
                                       {"/stats", 200},
                                       {"/api/overview?span=day", 200},
                                       {"/api/list?text=blur", 200},
                                       {"/api/list.csv", 200},
                                       {"/api/jobs", 200},
                                       {"/api/daemon", 200},
                                       {shader, 200},
                                       {shader + "/reproducer", 409},
                                       {shader + "/reproducer/command.sh", 409},
                                       {"/nonesuch", 404},
                                       {"/healthz/../stats", 404}};
  for (const fs::path& file : fs::directory_iterator(BUILD_DIR "/share/shadercache/web"))
    routes["/" + file.filename().string()] = 200;
  for (const auto& [path, for_a_reader] : routes) {
    SCOPED_TRACE(path);
    EXPECT_EQ(status("nobody", path), 401);
    EXPECT_EQ(status("stranger", path), 401);
    EXPECT_EQ(status("publish", path), 403);
    // The shader is of no project.
    EXPECT_EQ(status("game", path), path == "/metrics" || path == "/stats" ? 403
                                    : path.starts_with(shader)             ? 404
                                                                           : for_a_reader);
    EXPECT_EQ(status("read", path), for_a_reader);
  }
  for (const char* probe : {"/healthz", "/readyz"}) EXPECT_EQ(status("nobody", probe), 200);
  client.set_basic_auth("anybody", tokens_["read"]);
  EXPECT_EQ(status("nobody", "/"), 200);
  EXPECT_EQ(AdminClient(daemon_->address(), As("read")).Stats()->denied(), 3 * routes.size() + 2);
}

TEST_F(AccessTest, ATokenKeepsToItsProjects) {
  const std::string theirs = WriteNumberedShaders(folder_ / "theirs", 0, 1);
  const std::string ours = WriteNumberedShaders(folder_ / "ours", 1, 1);
  RunAs("admin", {"pin", "1.0", theirs, "--project", "secret"});
  const std::string key =
      RunAs("admin", {"compile", theirs, "-o", folder_ / "out", "--json", "--project", "secret"})
          .Line()["key"];
  for (const Words& command :
       std::vector<Words>{{"compile", ours, "-o", folder_ / "out", "--project", "secret"},
                          {"prewarm", ours, "--project", "secret"},
                          {"jobs", "1"},
                          {"jobs", "1", "--cancel"},
                          {"purge", "--project", "secret"},
                          {"purge", "--project", "game", "--force"},
                          {"purge", "--all"},
                          {"pin", "1.0", "--remove", "--project", "secret"},
                          {"reverify"},
                          {"selftest"},
                          {"backup", folder_ / "backup"}}) {
    EXPECT_THAT(RunAs("game", command).err, HasSubstr("is limited to")) << command[0];
  }
  EXPECT_THAT(RunAs("game", {"explain", key}).err, HasSubstr("not in the cache"));
  EXPECT_EQ(RunAs("game", {"explain", theirs + "/0.spv", "--json"}).Line()["name"], "");
  for (const Words& command :
       std::vector<Words>{{"jobs"}, {"pin", "--list"}, {"stats", "--json"}}) {
    EXPECT_THAT(RunAs("admin", command).out, HasSubstr("secret"));
    const Exit exit = RunAs("game", command);
    EXPECT_EQ(exit.status, 0) << exit.err;
    EXPECT_THAT(exit.out, Not(HasSubstr("secret")));
  }
  EXPECT_EQ(RunAs("game", {"compile", ours, "-o", folder_ / "out"}).status, 0);
  EXPECT_EQ(RunAs("game", {"stats", "--json"}).Line()["activity"]["requests"][0]["project"],
            "game");
  EXPECT_EQ(RunAs("game", {"purge", "--project", "game", "--json"}).Line()["purged"], 1);
  EXPECT_THAT(RunAs("compile", {"pin", "2.0", ours}).err, HasSubstr("the role admin"));

  v1::PublishDriverCacheRequest publish;
  publish.mutable_name()->set_application("secret");
  const Method<v1::PublishDriverCacheRequest, v1::PublishDriverCacheResponse> method{
      "/shadercache.v1.DriverCaches/Publish"};
  EXPECT_THAT(Connection(daemon_->address(), As("game")).Ask(method, publish, {}),
              FailsWith(StatusCode::kPermissionDenied, "is limited to"));
}

TEST_F(AccessTest, TokensComeAndGoWithoutARestartAndAFaultyFileChangesNothing) {
  const std::string before = ReadFile(access_);
  Issue("late", {"--role", "compile"});
  const std::string ca = tls_.Cert("ca");
  shc_client_desc desc = ClientDesc(daemon_->address());
  desc.token = tokens_["late"].c_str();
  desc.tls_ca = ca.c_str();
  const shc::Client engine(desc);
  const std::string code = NumberedShader(0);
  const auto ask = [&] { return engine.Get({}, RequestFor(code), kAmple)->status; };
  Await("the new token", [&] { return ask() == SHC_OK; });

  std::ofstream(access_, std::ios::app) << tokens_["late"] << " = 1\n";
  const AdminClient admin(daemon_->address(), As("admin"));
  Await("its complaint", [&] { return !admin.Stats()->access_error().empty(); });
  EXPECT_EQ(ask(), SHC_OK);
  EXPECT_THAT(daemon_->process().err(), Not(HasSubstr("shc_")));

  // The engine's stream of lookups is open all the while.
  fs::rename(WriteFile(folder_ / "new.toml", before), access_);
  Await("its withdrawal", [&] { return ask() == SHC_DENIED; });
  Await("the all-clear", [&] { return admin.Stats()->access_error().empty(); });
}

TEST_F(AccessTest, AClientCertificateCountsIfItIsSignedAndListed) {
  const Certificates forger;
  for (const char* name : {"builder", "unlisted"}) tls_.Sign(name);
  forger.Sign("builder");
  std::ofstream(access_, std::ios::app)
      << "[[certificate]]\nname = \"builder\"\nroles = [\"read\"]\n";
  const auto stats = [&](const Certificates& from, const std::string& name) {
    return daemon_->Run({"stats", "--tls-ca", tls_.Cert("ca"), "--tls-cert", from.Cert(name),
                         "--tls-key", from.Key(name)});
  };
  const auto metrics = [&](const Certificates& from, const std::string& name) {
    httplib::Client client("https://" + daemon_->http_address(), from.Cert(name), from.Key(name));
    client.set_ca_cert_path(tls_.Cert("ca"));
    const httplib::Result result = client.Get("/metrics");
    return result ? result->status : 0;
  };
  std::signal(SIGPIPE, SIG_IGN);
  Await("the listing", [&] { return stats(tls_, "builder").status == 0; });
  EXPECT_EQ(metrics(tls_, "builder"), 200);
  EXPECT_THAT(stats(tls_, "unlisted").err, HasSubstr("does not list a certificate named unlisted"));
  EXPECT_EQ(metrics(tls_, "unlisted"), 401);
  EXPECT_THAT(
      daemon_->Run({"stats", "--tls-cert", tls_.Cert("builder"), "--tls-key", tls_.Key("ca")}).err,
      HasSubstr("that certificate's key"));
  EXPECT_EQ(stats(forger, "builder").status, 1);
  EXPECT_EQ(metrics(forger, "builder"), 0);
}

TEST_F(AccessTest, ATokenFileMayBeSavedByAnyEditor) {
  const auto stats = [&](const std::string& text) {
    return daemon_->Run(
        {"stats", "--tls-ca", tls_.Cert("ca"), "--token-file", WriteFile(folder_ / "token", text)});
  };
  EXPECT_EQ(stats("\xEF\xBB\xBF" + tokens_["read"] + " \r\n").status, 0);
  EXPECT_THAT(stats("one\ntwo").err, HasSubstr("a token is one word"));
}

TEST(OpenDaemonTest, AnswersNoPageThatHasPointedItsOwnNameAtLoopback) {
  const Daemon daemon({"--device", "none", "--insecure", "--http-host", "proxy.example"});
  httplib::Client client("http://" + daemon.http_address());
  EXPECT_EQ(client.Get("/stats", {{"Host", "proxy.example"}})->status, 200);
  EXPECT_EQ(client.Get("/healthz", {{"Host", "other.example"}})->status, 200);
  EXPECT_EQ(client.Get("/stats", {{"Host", "localhost:7471"}})->status, 200);
  EXPECT_EQ(client.Get("/stats", {{"Host", "other.example:7471"}})->status, 403);
  EXPECT_EQ(client.Post("/stats")->status, 405);
}

}  // namespace
}  // namespace shadercache::testing
