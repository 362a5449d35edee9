#include "server/access/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

// Certificates are self-signed, so each one is its own authority.
class TlsTest : public ::testing::Test {
 protected:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  TlsFiles Make(const std::string& name, long days_left = 30, const std::string& passphrase = "") {
    const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
    const Owned<X509> certificate(X509_new(), X509_free);
    X509_NAME* const subject = X509_get_subject_name(certificate.get());
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    X509_set_issuer_name(certificate.get(), subject);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -90 * 86'400L);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), days_left * 86'400);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), EVP_sha256());

    const std::string stem = folder_ / std::to_string(made_++);
    TlsFiles files{.certificate = stem + ".crt", .key = stem + ".key"};
    PEM_write_bio_X509(Create(files.certificate).get(), certificate.get());
    PEM_write_bio_PrivateKey(Create(files.key).get(), key.get(),
                             passphrase.empty() ? nullptr : EVP_aes_128_cbc(),
                             reinterpret_cast<const unsigned char*>(passphrase.data()),
                             passphrase.size(), nullptr, nullptr);
    return files;
  }

  // Shakes hands in memory. Returns the name that the server sees, or nothing if it refuses.
  static std::optional<std::string> Handshake(const TlsFiles& server_files,
                                              const TlsFiles& client_files) {
    const Owned<SSL_CTX> server_context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    const Owned<SSL_CTX> client_context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    EXPECT_THAT(SetUpTls(server_files, *server_context), IsOk());
    const Owned<SSL> server(SSL_new(server_context.get()), SSL_free);
    const Owned<SSL> client(SSL_new(client_context.get()), SSL_free);
    if (client_files.is_on()) {
      SSL_use_certificate_chain_file(client.get(), client_files.certificate.c_str());
      SSL_use_PrivateKey_file(client.get(), client_files.key.c_str(), SSL_FILETYPE_PEM);
    }
    BIO* server_end = nullptr;
    BIO* client_end = nullptr;
    BIO_new_bio_pair(&server_end, 0, &client_end, 0);
    SSL_set_bio(server.get(), server_end, server_end);
    SSL_set_bio(client.get(), client_end, client_end);
    for (int round = 0; round < 4; ++round) {
      SSL_connect(client.get());
      if (SSL_accept(server.get()) == 1) return CommonNameOfPeer(*server);
    }
    ERR_clear_error();
    return std::nullopt;
  }

  static Owned<BIO> Create(const std::string& path) {
    return {BIO_new_file(path.c_str(), "w"), BIO_free_all};
  }
  static auto IsUnusable(const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  }

  TempDir folder_;
  int made_ = 0;
  TlsFiles daemon_ = Make("daemon");
};

TEST_F(TlsTest, AcceptsAMatchingPairOrNoTlsAtAll) {
  EXPECT_THAT(CheckTls(daemon_), IsOk());
  EXPECT_THAT(CheckTls({}), IsOk());
}

TEST_F(TlsTest, NamesTheSettingWhoseFileIsUnusable) {
  const std::string absent = folder_ / "absent";
  EXPECT_THAT(CheckTls({absent, daemon_.key}), IsUnusable("absent: No such file"));
  EXPECT_THAT(CheckTls({daemon_.key, daemon_.key}), IsUnusable("--tls-cert"));
  EXPECT_THAT(CheckTls({daemon_.certificate, absent}), IsUnusable("--tls-key"));
  EXPECT_THAT(CheckTls({daemon_.certificate, daemon_.key, daemon_.key}),
              IsUnusable("--tls-client-ca"));
}

TEST_F(TlsTest, RefusesTheKeyOfAnotherCertificate) {
  EXPECT_THAT(CheckTls({daemon_.certificate, Make("other").key}),
              IsUnusable("that certificate's key"));
}

TEST_F(TlsTest, RefusesAKeyWithAPassphraseInsteadOfPrompting) {
  EXPECT_THAT(CheckTls(Make("locked", 30, "passphrase")), IsUnusable("no passphrase"));
}

TEST_F(TlsTest, RefusesAnExpiredCertificate) {
  EXPECT_THAT(CheckTls(Make("old", -1)), IsUnusable("it has expired"));
}

TEST_F(TlsTest, AClientsNameCountsOnlyIfItsAuthorityIsTrusted) {
  const TlsFiles builder = Make("bâtisseur");
  EXPECT_EQ(Handshake(daemon_, builder), "");
  daemon_.client_ca = builder.certificate;
  EXPECT_EQ(Handshake(daemon_, builder), "bâtisseur");
  EXPECT_EQ(Handshake(daemon_, Make("bâtisseur")), std::nullopt);
}

TEST_F(TlsTest, AClientWithNoCertificateConnectsSoThatItCanSendAToken) {
  daemon_.client_ca = Make("builder").certificate;
  EXPECT_EQ(Handshake(daemon_, {}), "");
}

}  // namespace
}  // namespace shadercache::testing
