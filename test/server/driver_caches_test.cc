#include "server/cache/driver_caches.h"

#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/noise.h"

namespace shadercache::testing {
namespace {

class DriverCachesTest : public ::testing::Test {
 protected:
  static v1::DriverCacheName VulkanName() {
    v1::DriverCacheName name;
    name.set_application("game");
    name.set_slot("level");
    name.mutable_vulkan()->set_vendor_id(1);
    name.mutable_vulkan()->set_device_id(2);
    name.mutable_vulkan()->set_pipeline_cache_uuid(std::string(16, 'u'));
    return name;
  }
  static DriverCaches::Cache CacheWith(const std::string& pipelines) {
    const std::string data =
        std::string("\x20\0\0\0\1\0\0\0\1\0\0\0\2\0\0\0", 16) + std::string(16, 'u') + pipelines;
    return {Digest::Of(data), data};
  }

  const TempDir folder_;
  const std::unique_ptr<Store> store_ = Store::Open({folder_.path(), 1 << 20}).value();
  DriverCaches caches_{*store_, 2 << 20};
  const v1::DriverCacheName name_ = VulkanName();
};

TEST_F(DriverCachesTest, EachApplicationSlotAndDriverHasItsOwn) {
  ASSERT_THAT(caches_.Publish(name_, CacheWith("one"), ""), IsOk());
  EXPECT_EQ(caches_.Fetch(name_).value().data, CacheWith("one").data);
  std::vector others(4, name_);
  others[0].set_application("gamelevel");
  others[1].set_slot("menu");
  others[2].mutable_vulkan()->set_driver_version(9);
  others[3].mutable_d3d12()->set_vendor_id(1);
  for (const v1::DriverCacheName& other : others)
    EXPECT_THAT(caches_.Fetch(other), FailsWith(absl::StatusCode::kNotFound, "nobody"));
}

TEST_F(DriverCachesTest, AVulkanCacheReplacesOnlyTheOneThatItsPublisherMerged) {
  ASSERT_THAT(caches_.Publish(name_, CacheWith("one"), ""), IsOk());
  EXPECT_THAT(caches_.Publish(name_, CacheWith("two"), ""),
              FailsWith(absl::StatusCode::kAborted, "another publisher"));
  ASSERT_THAT(caches_.Publish(name_, CacheWith("both"), CacheWith("one").digest.view()), IsOk());
  EXPECT_EQ(caches_.Fetch(name_).value().digest, CacheWith("both").digest);
  EXPECT_FALSE(store_->HasBlob(CacheWith("one").digest));
}

TEST_F(DriverCachesTest, TheLatestD3d12BlobWins) {
  v1::DriverCacheName name = name_;
  name.mutable_d3d12()->set_vendor_id(1);
  for (const char* data : {"one", "two"})
    ASSERT_THAT(caches_.Publish(name, {Digest::Of(data), data}, ""), IsOk());
  EXPECT_EQ(caches_.Fetch(name).value().data, "two");
}

TEST_F(DriverCachesTest, RefusesWhatIsOfAnotherDeviceOrTooLarge) {
  v1::DriverCacheName other = name_;
  other.mutable_vulkan()->set_device_id(3);
  EXPECT_THAT(caches_.Publish(other, CacheWith(""), ""),
              FailsWith(absl::StatusCode::kInvalidArgument, "another device"));
  constexpr auto kRefused = absl::StatusCode::kFailedPrecondition;
  EXPECT_THAT(caches_.Admit(name_, 2 << 20), IsOk());
  EXPECT_THAT(caches_.Admit(name_, (2 << 20) + 1), FailsWith(kRefused, "more slots"));
  EXPECT_THAT(caches_.Publish(name_, CacheWith(Noise(1, 1 << 20)), ""),
              FailsWith(kRefused, "--max-size"));
}

TEST_F(DriverCachesTest, ADaemonThatTakesNoneStillServesThoseItHas) {
  ASSERT_THAT(caches_.Publish(name_, CacheWith("one"), ""), IsOk());
  DriverCaches closed(*store_, 0);
  EXPECT_THAT(closed.Admit(name_, 1),
              FailsWith(absl::StatusCode::kFailedPrecondition, "--max-driver-cache"));
  EXPECT_THAT(closed.Fetch(name_), IsOk());
}

}  // namespace
}  // namespace shadercache::testing
