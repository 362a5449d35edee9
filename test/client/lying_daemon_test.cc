// What arrives is checked, whoever sent it.

#include <grpcpp/grpcpp.h>

#include "proto/conversions.h"
#include "proto/identity/checksum.h"
#include "shadercache/v1/cache.grpc.pb.h"
#include "shadercache/v1/driver_caches.grpc.pb.h"
#include "storage/compression.h"
#include "storage/pack/transcoding.h"
#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class Liar final : public v1::ShaderCache::Service {
 public:
  grpc::Status KeepLookingUp(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::LookupResponse, v1::LookupRequest>* stream) override {
    for (v1::LookupRequest request; stream->Read(&request);) {
      v1::LookupResponse response;
      v1::Blob& artifact = *response.add_results()->mutable_shader()->mutable_artifact();
      *artifact.mutable_digest() = DigestProtoOf("right");
      const std::string& way = request.batch().items(0).name();
      if (way != "download") artifact.set_data("wrong");
      if (way == "checksum") artifact.set_xxh3(Xxh3("right"));
      if (way == "larger than its digest says" || way == "larger than any inline") {
        // Nothing else is wrong with it.
        const std::string data(2 << 20, 'x');
        artifact.clear_data();
        artifact.set_xxh3(Xxh3(data));
        artifact.set_compressed(Compress(pack::Transcode(data)));
        if (way == "larger than any inline") *artifact.mutable_digest() = DigestProtoOf(data);
      }
      stream->Write(response);
    }
    return grpc::Status::OK;
  }
  grpc::Status Download(grpc::ServerContext* /*context*/, const v1::DownloadRequest* /*request*/,
                        grpc::ServerWriter<v1::DownloadResponse>* writer) override {
    v1::DownloadResponse part;
    part.set_chunk("wrong");
    writer->Write(part);
    return grpc::Status::OK;
  }
};

class DriverLiar final : public v1::DriverCaches::Service {
 public:
  grpc::Status Fetch(grpc::ServerContext* /*context*/, const v1::FetchDriverCacheRequest* request,
                     grpc::ServerWriter<v1::FetchDriverCacheResponse>* writer) override {
    const uint32_t header[8] = {32, 1, request->name().slot() == "header" ? 1U : 0U};
    v1::FetchDriverCacheResponse part;
    part.set_chunk(header, sizeof(header));
    *part.mutable_digest() = DigestProtoOf(request->name().slot() == "digest" ? "" : part.chunk());
    writer->Write(part);
    return grpc::Status::OK;
  }
};

TEST(LyingDaemonTest, NothingThatFailsItsDigestOrHeaderIsHandedOutOrKept) {
  const TempDir folder;
  const std::string address = "unix:" + folder / "socket";
  Liar shaders;
  DriverLiar drivers;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(address, grpc::InsecureServerCredentials())
                          .RegisterService(&shaders)
                          .RegisterService(&drivers)
                          .BuildAndStart();
  const shc::Client client(ClientDesc(address, (folder / "local").c_str()));
  for (const char* way : {"inline", "checksum", "download", "larger than its digest says",
                          "larger than any inline"}) {
    const shc::Result result = client.Get({}, shc::Request("code", 4, way), kAmple);
    EXPECT_EQ(result->status, SHC_DAMAGED) << way;
    EXPECT_EQ(result->data, nullptr);
  }
  EXPECT_FALSE(fs::exists(folder / "local"));
  for (const std::string slot : {"honest", "digest", "header"}) {
    EXPECT_EQ(
        client.FetchVulkanCache({sizeof(shc_vulkan_cache_desc), "game", slot.c_str()}, kAmple)
            ->status,
        slot == "honest" ? SHC_OK : SHC_DAMAGED);
  }
}

}  // namespace
}  // namespace shadercache::testing
