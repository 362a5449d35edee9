#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>

#include <string>
#include <vector>

#include "client/net/owned.h"

namespace shadercache {

inline Owned<BIO> ReaderOf(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree};
}

/// Up to the first that is malformed.
inline std::vector<Owned<X509>> CertificatesIn(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const Owned<BIO> reader = ReaderOf(pem);
  while (X509* const each = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr))
    certificates.emplace_back(each, X509_free);
  ERR_clear_error();
  return certificates;
}

/// Null if there is none, or it needs a passphrase.
inline Owned<EVP_PKEY> PrivateKeyIn(const std::string& pem) {
  const auto no_passphrase = [](char*, int, int, void*) { return 0; };
  return {PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, no_passphrase, nullptr),
          EVP_PKEY_free};
}

}  // namespace shadercache
