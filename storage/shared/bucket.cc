#include "storage/shared/bucket.h"

#include <random>
#include <thread>

#include <absl/strings/str_cat.h>
#include <curl/curl.h>
#include <pugixml.hpp>

#include "base/status_macros.h"
#include "proto/identity/digest.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxAttempts = 4;
constexpr auto kFirstPause = 100ms;
// This is short, since a client may be waiting for a shader that could be compiled instead.
constexpr std::chrono::seconds kTimeout = 3s;
constexpr size_t kMaxObjectBytes = 3 * kMaxBlobBytes;

std::string WithChecksum(const std::string& name, std::string_view bytes) {
  return Digest::Of(name + '\n' + Digest::Of(bytes).bytes()).bytes().append(bytes);
}

std::string Escaped(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(nullptr, text.c_str(), 0),
                                                       curl_free);
  return escaped.get();
}

struct Response {
  /// 0 if no response came, and then `body` says why.
  long code = 0;
  std::string body;
};

std::string ErrorCodeIn(const std::string& body) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  return document.child("Error").child_value("Code");
}

bool IsServiceFault(const Response& response) {
  const long code = response.code;
  return code == 0 || (code >= 500 && code != 501) || code == 408 || code == 429 ||
         (code == 400 && ErrorCodeIn(response.body) == "RequestTimeout");
}

// S3 answers 409 to a conditional write that races with another, and asks for a retry.
bool IsTransient(const Response& response) {
  return IsServiceFault(response) || response.code == 409;
}

absl::StatusOr<std::string> BodyOrError(Response response, bool is_write) {
  if (response.code == 0) return absl::UnavailableError(response.body);
  if (response.body.size() > kMaxObjectBytes) return absl::DataLossError("the object is too large");
  if (response.code / 100 == 2) return std::move(response.body);
  if (response.code == 404 && !is_write) return absl::NotFoundError("there is no such object");
  if (response.code == 412) return absl::AlreadyExistsError("the object exists");
  // A write gets 404 only if the whole bucket is missing.
  const bool is_refusal =
      response.code / 100 == 4 && response.code != 404 && !IsServiceFault(response);
  return absl::Status(
      is_refusal ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kUnavailable,
      absl::StrCat("it answers ", response.code, " ", ErrorCodeIn(response.body)));
}

}  // namespace

struct Bucket::Request {
  std::string method;
  /// The path and query that follow the bucket's URL.
  std::string target;
  std::string body;
  bool if_absent = false;
};

class Bucket::Transfer {
 public:
  explicit Transfer(Bucket& bucket) : bucket_(bucket) {}
  ~Transfer() { curl_easy_cleanup(curl_); }

  Response Run(const Request& request, const AwsCredentials& credentials) {
    const BucketAddress& address = bucket_.address_;
    // A reset leaves the connection open.
    curl_easy_reset(curl_);
    Set(CURLOPT_URL, (address.url + request.target).c_str());
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_AWS_SIGV4, absl::StrCat("aws:amz:", address.region, ":s3").c_str());
    Set(CURLOPT_USERNAME, credentials.access_key.c_str());
    Set(CURLOPT_PASSWORD, credentials.secret_key.c_str());
    if (!address.ca_bundle.empty()) Set(CURLOPT_CAINFO, address.ca_bundle.c_str());
    if (request.method == "PUT") {
      Set(CURLOPT_POSTFIELDS, request.body.data());
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    }
    const auto headers = HeadersOf(request, credentials.session_token);
    Set(CURLOPT_HTTPHEADER, headers.get());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(kTimeout.count()));
    Response response;
    Set(CURLOPT_WRITEFUNCTION, Receive);
    Set(CURLOPT_WRITEDATA, &response.body);
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFOFUNCTION, AbortIfStalled);
    Set(CURLOPT_XFERINFODATA, this);
    moved_ = 0;
    moved_at_ = Clock::now();
    const CURLcode result = curl_easy_perform(curl_);
    if (result != CURLE_OK && response.body.size() <= kMaxObjectBytes)
      return {0, result == CURLE_ABORTED_BY_CALLBACK ? "it does not answer"
                                                     : curl_easy_strerror(result)};
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response.code);
    return response;
  }

 private:
  using Headers = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(curl_, option, value);
  }

  static Headers HeadersOf(const Request& request, const std::string& session_token) {
    // libcurl 7.88 signs this header, but does not add it.
    std::vector<std::string> lines = {"x-amz-content-sha256: " + Digest::Of(request.body).hex()};
    if (request.method == "PUT") lines.emplace_back("Content-Type: application/octet-stream");
    if (request.if_absent) lines.emplace_back("If-None-Match: *");
    if (!session_token.empty()) lines.push_back("x-amz-security-token: " + session_token);
    curl_slist* list = nullptr;
    for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
    return {list, curl_slist_free_all};
  }

  static size_t Receive(const char* data, size_t /*one*/, size_t size, std::string* body) {
    return body->append(data, size).size() <= kMaxObjectBytes ? size : 0;
  }

  // A large object may take long, but must keep moving.
  static int AbortIfStalled(Transfer* self, curl_off_t, curl_off_t received, curl_off_t,
                            curl_off_t sent) {
    const auto now = Clock::now();
    if (std::exchange(self->moved_, received + sent) != received + sent) self->moved_at_ = now;
    return self->bucket_.stopping_ || now - self->moved_at_ > kTimeout ? 1 : 0;
  }

  Bucket& bucket_;
  CURL* const curl_ = curl_easy_init();
  curl_off_t moved_ = 0;
  Clock::time_point moved_at_;
};

Bucket::Bucket(BucketAddress address) : address_(std::move(address)) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

Bucket::~Bucket() = default;

AwsCredentials Bucket::CurrentCredentials() {
  if (address_.credentials_file.empty()) return address_.credentials;
  const auto read = ReadAwsCredentials(address_.credentials_file, address_.profile);
  const MutexLock lock(mutex_);
  if (read.ok()) credentials_ = *read;
  return credentials_;
}

absl::StatusOr<std::string> Bucket::Send(const Request& request) {
  MutexLock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Transfer>(*this));
  std::unique_ptr<Transfer> transfer = std::move(idle_.back());
  idle_.pop_back();
  lock.Unlock();

  thread_local std::minstd_rand random(std::random_device{}());
  const Clock::time_point start = Clock::now();
  Response response{0, "the daemon is shutting down"};
  for (int attempt = 1; attempt <= kMaxAttempts && !stopping_; ++attempt) {
    const AwsCredentials credentials = CurrentCredentials();
    response = transfer->Run(request, credentials);
    if (!IsTransient(response)) {
      answered_at_ = Clock::now();
      // The keys may have been rotated under this request. An expired token gets 400.
      if ((response.code == 400 || response.code == 403) && CurrentCredentials() != credentials)
        continue;
      break;
    }
    // While other requests get answers, only this connection is slow, and a new one may work.
    if (attempt == kMaxAttempts || Clock::now() > std::max(start, answered_at_.load()) + kTimeout)
      break;
    std::this_thread::sleep_for(kFirstPause * (1 << (attempt - 1)) *
                                std::uniform_real_distribution()(random));
  }
  lock.Lock();
  idle_.push_back(std::move(transfer));
  return BodyOrError(std::move(response), request.method == "PUT");
}

absl::StatusOr<std::string> Bucket::Get(const std::string& name) {
  ASSIGN_OR_RETURN(const std::string object, Send({"GET", address_.prefix + name}));
  std::string bytes = object.substr(std::min(object.size(), Digest::kSize));
  if (WithChecksum(name, bytes) != object) return absl::DataLossError(name + " is damaged");
  return bytes;
}

absl::Status Bucket::Put(const std::string& name, std::string_view bytes) {
  return Send({"PUT", address_.prefix + name, WithChecksum(name, bytes)}).status();
}

absl::Status Bucket::PutIfAbsent(const std::string& name, std::string_view bytes) {
  return Send({"PUT", address_.prefix + name, WithChecksum(name, bytes), /*if_absent=*/true})
      .status();
}

absl::Status Bucket::Delete(const std::string& name) {
  const absl::Status status = Send({"DELETE", address_.prefix + name}).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::vector<std::string>> Bucket::List(const std::string& folder,
                                                      const std::string& after) {
  const std::string prefix = address_.prefix + folder;
  // libcurl 7.88 signs the query as it is, so it must be sorted and escaped.
  const std::string query =
      absl::StrCat("list-type=2&prefix=", Escaped(prefix),
                   after.empty() ? "" : "&start-after=" + Escaped(prefix + after));
  std::vector<std::string> names;
  // A page can be empty and not the last, as where many objects have been deleted.
  for (std::string continuation; names.empty();) {
    ASSIGN_OR_RETURN(const std::string body, Send({"GET", absl::StrCat("?", continuation, query)}));
    pugi::xml_document document;
    document.load_buffer(body.data(), body.size());
    const pugi::xml_node result = document.child("ListBucketResult");
    if (result.empty()) return absl::UnavailableError("its answer is no list of objects");
    for (const pugi::xml_node object : result.children("Contents")) {
      const std::string key = object.child_value("Key");
      if (key.starts_with(prefix)) names.push_back(key.substr(prefix.size()));
    }
    const std::string token = result.child_value("NextContinuationToken");
    if (!result.child("IsTruncated").text().as_bool() || token.empty()) break;
    continuation = absl::StrCat("continuation-token=", Escaped(token), "&");
  }
  return names;
}

}  // namespace shadercache
