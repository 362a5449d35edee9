// What the library must do in its own way on Windows.

#include "base/win32.h"
#include "test/support/certificates.h"
#include "test/support/engine_test.h"

// clang-format off
#include <wincrypt.h>
// clang-format on

namespace shadercache::testing {
namespace {

void AddToRoots(const std::string& pem) {
  const std::string der = Execute({"openssl", "x509", "-in", pem, "-outform", "DER"}).out;
  HCERTSTORE store = CertOpenStore(CERT_STORE_PROV_SYSTEM_REGISTRY_W, 0, 0,
                                   CERT_SYSTEM_STORE_CURRENT_USER, L"ROOT");
  EXPECT_TRUE(CertAddEncodedCertificateToStore(store, X509_ASN_ENCODING,
                                               reinterpret_cast<const BYTE*>(der.data()),
                                               der.size(), CERT_STORE_ADD_ALWAYS, nullptr));
  CertCloseStore(store, 0);
}

class WindowsLibraryTest : public EngineTest {
 protected:
  std::vector<fs::path> Segments() const {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator(local_)) {
      if (file.extension() == ".shaders") files.push_back(file);
    }
    return files;
  }
};

TEST_F(WindowsLibraryTest, TlsTrustsTheGivenAuthorityOrTheSystemsAndSendsATokenAndACertificate) {
  const Certificates tls;
  tls.Sign("game");
  const std::string access = folder_ / "access.toml";
  const std::string token =
      Execute({kDaemon, "--access", access, "token", "game", "--role", "compile"}).out;
  daemon_.Stop(SIGKILL);
  daemon_.Start(Flags({"--device", "none", "--access", access, "--tls-cert", tls.Cert("daemon"),
                       "--tls-key", tls.Key("daemon"), "--tls-client-ca", tls.Cert("ca")}));
  const std::string server = "grpcs://" + address_;
  const std::string ca =
      WriteFile(folder_ / "Zertifikate für alle/証明書.pem", ReadFile(tls.Cert("ca")));
  const std::string certificate = tls.Cert("game");
  const std::string key = tls.Key("game");
  shc_client_desc desc = ClientDesc(server);
  desc.patience_ms = 1;
  desc.tls_cert = certificate.c_str();
  desc.tls_key = key.c_str();
  const auto get = [&] { return shc::Client(desc).Get({}, request_, kAmple); };
  EXPECT_THAT(get()->message, HasSubstr("its certificate will not do"));
  desc.tls_ca = ca.c_str();
  EXPECT_EQ(get()->status, SHC_DENIED);
  desc.token = token.c_str();
  EXPECT_EQ(get()->status, SHC_OK);

  AddToRoots(ca);
  // Wine reads its roots once in a process. It ignores the Disallowed store.
  const auto doctor = [&](const std::string& address) {
    return Execute({"env", "SHADERCACHE_TOKEN=" + token, kCommand, "--server", address,
                    "--tls-cert", certificate, "--tls-key", key, "doctor"})
        .out;
  };
  EXPECT_THAT(doctor(server), HasSubstr("game may read"));
  EXPECT_THAT(doctor(Replaced(server, "127.0.0.1", "localhost")),
              HasSubstr("it does not list localhost"));
}

TEST_F(WindowsLibraryTest, TheLocalCacheIsInLocalAppDataWhateverItsName) {
  const std::wstring before = FilledText([](wchar_t* text, DWORD room) {
    return GetEnvironmentVariableW(L"LOCALAPPDATA", text, room);
  });
  const fs::path data = fs::absolute(folder_ / "Пользователь/AppData");
  SetEnvironmentVariableW(L"LOCALAPPDATA", data.c_str());
  const shc::Client client(ClientDesc(address_, nullptr));
  SetEnvironmentVariableW(L"LOCALAPPDATA", before.c_str());
  client.Get({}, request_, kAmple);
  EXPECT_EQ(client.Get({}, request_, 0)->origin, SHC_ORIGIN_LOCAL_CACHE);
  EXPECT_TRUE(fs::exists(data / "shadercache/client"));
}

TEST_F(WindowsLibraryTest, AFileThatCannotBeDeletedServesNothingWithdrawnAndGoesLater) {
  const shc::Client client(WithLocalCache());
  client.Get({}, request_, kAmple);
  const fs::path old = Segments().at(0);
  // As a backup program might hold it.
  UniqueHandle holder(CreateFileW(old.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  nullptr, OPEN_EXISTING, 0, nullptr));
  ASSERT_EQ(daemon_.Run({"purge", "--all", "--force"}).status, 0);
  daemon_.Stop(SIGTERM);
  fs::remove_all(daemon_.data());
  daemon_.Start(Flags());
  ASSERT_EQ(client.Sync(kAmple), SHC_OK);
  EXPECT_TRUE(fs::exists(old));
  EXPECT_EQ(client.Get({}, request_, 0)->status, SHC_TIMEOUT);
  EXPECT_EQ(shc::Client(WithLocalCache()).Get({}, request_, 0)->status, SHC_TIMEOUT);
  holder.reset();
  ASSERT_EQ(client.Sync(kAmple), SHC_OK);
  EXPECT_FALSE(fs::exists(old));
}

TEST_F(WindowsLibraryTest, AFileThatCannotBeOpenedDuringASyncServesNothingWithdrawn) {
  for (const bool replaces_store : {false, true}) {
    const std::string other = NumberedShader(1);
    GetAll(shc::Client(WithLocalCache()), {shader_, other});
    if (replaces_store) {
      daemon_.Stop(SIGTERM);
      fs::remove_all(daemon_.data());
      daemon_.Start(Flags());
    } else {
      const nlohmann::json line = daemon_.Json(
          {"compile", WriteFile(folder_ / "a.spv", shader_), "-o", folder_ / "out.spv"});
      ASSERT_EQ(daemon_.Run({"purge", line.at("key")}).status, 0);
    }
    UniqueHandle holder(CreateFileW(Segments().at(0).c_str(), GENERIC_READ, FILE_SHARE_READ,
                                    nullptr, OPEN_EXISTING, 0, nullptr));
    ASSERT_NE(holder.get(), INVALID_HANDLE_VALUE);
    const shc::Client client(WithLocalCache());
    ASSERT_EQ(client.Sync(kAmple), SHC_OK);
    holder.reset();
    EXPECT_EQ(client.Get({}, request_, 0)->status, SHC_TIMEOUT);
    ASSERT_EQ(client.Sync(kAmple), SHC_OK);
    EXPECT_EQ(client.Get({}, request_, 0)->status, SHC_TIMEOUT);
    EXPECT_EQ(client.Get({}, RequestFor(other), 0)->status, replaces_store ? SHC_TIMEOUT : SHC_OK);
  }
}

TEST_F(WindowsLibraryTest, TakesLongPathsWithTheirPrefixAndWithout) {
  const std::string deep = folder_ / (std::string(150, 'a') + "/" + std::string(150, 'b'));
  WriteFile(folder_ / "fx/a.frag",
            "#version 450\n#include \"../fx/lib\\tint.h\"\n#include <b.h>\n");
  WriteFile(folder_ / "fx/lib/tint.h", "");
  WriteFile(folder_ / "fx/common/b.h", "");
  Execute({"mkdir", "-p", deep});
  Execute({"mv", folder_ / "fx", deep});
  std::string plain = "Z:" + deep;
  std::ranges::replace(plain, '/', '\\');
  for (const std::string& root : {R"(\\?\)" + plain, plain}) {
    const std::string path = root + R"(\fx\a.frag)";
    const std::string common = root + R"(\fx\common)";
    const char* const folder = common.c_str();
    const shc_source_desc desc{.struct_size = sizeof(desc),
                               .path = path.c_str(),
                               .include_folders = &folder,
                               .include_folder_count = 1};
    const shc_source* source = nullptr;
    ASSERT_EQ(shc_source_read(&desc, &source), SHC_OK) << shc_last_error();
    EXPECT_EQ(source->file_count, 3);
    shc_source_release(source);

    const std::string cache = root + R"(\cache\)" + std::to_string(root.size());
    const shc::Client client(ClientDesc(address_, cache.c_str()));
    client.Get({}, request_, kAmple);
    EXPECT_EQ(client.Get({}, request_, 0)->origin, SHC_ORIGIN_LOCAL_CACHE);
  }
  Execute({"rm", "-r", deep});
}

TEST_F(WindowsLibraryTest, KeepsNoLocalCacheOnANetworkDrive) {
  for (const char* folder : {R"(\\localhost\share\cache)", R"(\\?\UNC\localhost\share\cache)"}) {
    std::string log;
    const shc_log keep = [](void* user, shc_log_level, const char* line) {
      static_cast<std::string*>(user)->append(line);
    };
    shc_set_log(keep, &log);
    EXPECT_EQ(shc::Client(ClientDesc(address_, folder)).Get({}, request_, kAmple)->status, SHC_OK);
    shc_set_log(nullptr, nullptr);
    EXPECT_THAT(log,
                HasSubstr(R"(\\localhost\share\cache cannot be used: it is on a network drive)"));
  }
}

// Each of the next test's processes runs this one.
TEST(WindowsProcessesTest, DISABLED_FillsTheCacheAndChecksEveryAnswer) {
  const std::string server = std::getenv("SERVER");
  shc_client_desc desc = ClientDesc(server, std::getenv("FOLDER"));
  desc.local_cache_bytes = 64 << 10;
  desc.sync_interval_ms = 5;
  std::vector<std::string> codes(60);
  for (size_t i = 0; i < codes.size(); ++i) codes[i] = NumberedShader(i);
  const std::vector<shc::Result> expected = GetAll(shc::Client(ClientDesc(server)), codes);
  const shc::Client client(desc);
  int local_hits = 0;
  for (size_t step = 0; step < 1000; ++step) {
    const size_t i = step / 2 * 7 % codes.size();
    const shc::Result result = client.Get({}, RequestFor(codes[i]), kAmple);
    ASSERT_EQ(shc::Bytes(result), shc::Bytes(expected[i]));
    local_hits += result->origin == SHC_ORIGIN_LOCAL_CACHE ? 1 : 0;
  }
  EXPECT_GT(local_hits, 0);
}

TEST_F(WindowsLibraryTest, SeveralProcessesShareOneLocalCacheUnderItsCap) {
  const Words command = {"env",
                         "SERVER=" + address_,
                         "FOLDER=" + folder_ / "shared",
                         Replaced(kCommand, "shadercache.exe", "client-tests.exe"),
                         "--gtest_also_run_disabled_tests",
                         "--gtest_filter=WindowsProcessesTest.*"};
  std::array processes = {Process(command), Process(command), Process(command)};
  for (Process& process : processes) {
    const Exit exit = process.Wait();
    EXPECT_EQ(exit.status, 0) << exit.out;
  }
  const std::string shared = folder_ / "shared";
  ASSERT_EQ(shc::Client(ClientDesc(address_, shared.c_str())).Sync(kAmple), SHC_OK);
  uintmax_t bytes = 0;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(shared))
    bytes += file.path().extension() == ".shaders" ? file.file_size() : 0;
  EXPECT_GT(bytes, 0);
  EXPECT_LE(bytes, 64 << 10);
}

TEST_F(WindowsLibraryTest, MalformedTextAndAUnixSocketAreErrors) {
  const shc_source* source = nullptr;
  const shc_source_desc desc{.struct_size = sizeof(desc), .path = "caf\xE9.frag"};
  EXPECT_EQ(shc_source_read(&desc, &source), SHC_NOT_FOUND);
  const std::string socket = "unix:/tmp/socket";
  const shc_client_desc client = ClientDesc(socket);
  EXPECT_FALSE(shc::Client(client));
  EXPECT_THAT(shc_last_error(), HasSubstr("must be HOST:PORT"));
}

}  // namespace
}  // namespace shadercache::testing
