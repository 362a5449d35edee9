#include "client/examples/d3d12/pipeline_state_cache.h"
#include "test/support/engine_test.h"

namespace shadercache::testing {
namespace {

using Direct3dExampleTest = EngineTest;

TEST_F(Direct3dExampleTest, DrawsWithContainersAndAPipelineStateFromTheDaemon) {
  daemon_.Stop(SIGKILL);
  daemon_.Start(Flags({"--device", "none", "--max-driver-cache", "1MiB"}));
  const std::string vertex = SOURCE_DIR "/client/examples/d3d12/textured.vs.dxbc";
  const std::string pixel = SOURCE_DIR "/client/examples/d3d12/textured.ps.dxbc";
  const auto run = [&] {
    const Exit exit =
        Execute({"env", "SHADERCACHE_SERVER=" + address_, "SHADERCACHE_LOCAL_CACHE=none",
                 Replaced(kCommand, "shadercache.exe", "textured.exe"), vertex, pixel});
    std::string out = exit.out;
    std::erase(out, '\r');
    return exit.status == 0 ? out : exit.err;
  };
  const std::string shaders = "shader: from the cache\nshader: from the cache\n";
  const std::string pixels = "ff00ff00 ff0000ff\n80402010 ffff0000\n";
  EXPECT_EQ(run(), shaders + "pipeline state: compiled; the driver gives no blob\n" + pixels);

  // Wine's Direct3D makes no blob and takes any, so the test publishes one in a driver's place.
  const shc::Client client(ClientDesc(address_));
  const std::vector<shc::Result> codes = GetAll(client, {ReadFile(vertex), ReadFile(pixel)},
                                                ProfileWith({.flags = SHC_PROFILE_STRIP}));
  const std::string slot = SlotOf("textured 1", {.VS = {codes[0]->data, codes[0]->size},
                                                 .PS = {codes[1]->data, codes[1]->size}});
  shc_d3d12_cache_desc cache{sizeof(cache), "textured", slot.c_str()};
  ID3D12Device* device = nullptr;
  ASSERT_EQ(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(&device)), S_OK);
  ASSERT_EQ(DescribeAdapter(device, cache), S_OK);
  device->Release();
  ASSERT_EQ(client.PublishD3d12Cache(cache, "native code", kAmple), SHC_OK);
  EXPECT_EQ(run(), shaders + "pipeline state: from the cache\n" + pixels);
}

}  // namespace
}  // namespace shadercache::testing
