// Draws a texture with Direct3D 12, with shaders that the cache has stripped and smoke-tested, and
// prints the pixels. On Windows its pipeline state comes through the cache too. For brevity it
// releases no Direct3D object.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <utility>

#include "shadercache/shadercache.hpp"

#define INITGUID
#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIDL_EXPLICIT_AGGREGATE_RETURNS
#ifdef _WIN32
#include "pipeline_state_cache.h"
#else
#include <vkd3d_utils.h>
#endif

namespace {

constexpr UINT kSide = 2;
constexpr uint32_t kPicture[kSide][kSide] = {{0xff0000ff, 0xff00ff00}, {0xffff0000, 0x80402010}};
constexpr DXGI_FORMAT kFormat = DXGI_FORMAT_R8G8B8A8_UNORM;
constexpr UINT kRowPitch = D3D12_TEXTURE_DATA_PITCH_ALIGNMENT;
constexpr uint32_t kTimeoutMs = 60'000;

[[noreturn]] void Fail(const char* why) {
  std::fprintf(stderr, "textured: %s\n", why);
  std::exit(1);
}

void Check(HRESULT result) {
  if (FAILED(result)) Fail("a Direct3D call failed");
}

template <typename Interface>
void** Out(Interface*& object) {
  return reinterpret_cast<void**>(&object);
}

std::string LoadShader(const shc::Client& client, const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string code(std::istreambuf_iterator<char>(file), {});
  const shc::Profile stripped =
      shc::MakeProfile({.struct_size = sizeof(shc_profile_desc), .flags = SHC_PROFILE_STRIP});
  const shc::Result result =
      client.Get(stripped, shc::Request(code.data(), code.size(), path), kTimeoutMs);
  if (result->status == SHC_OK) {
    std::printf("shader: from the cache\n");
    return std::string(shc::Bytes(result));
  }
  if (result->stand_in != SHC_STAND_IN_YES) Fail(result->message);
  std::printf("shader: our own code\n");
  return code;
}

ID3D12RootSignature* MakeRootSignature(ID3D12Device* device) {
  const D3D12_DESCRIPTOR_RANGE range{.RangeType = D3D12_DESCRIPTOR_RANGE_TYPE_SRV,
                                     .NumDescriptors = 1};
  D3D12_ROOT_PARAMETER table{.ParameterType = D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE};
  table.DescriptorTable = {1, &range};
  const D3D12_STATIC_SAMPLER_DESC sampler{.Filter = D3D12_FILTER_MIN_MAG_MIP_POINT,
                                          .AddressU = D3D12_TEXTURE_ADDRESS_MODE_CLAMP,
                                          .AddressV = D3D12_TEXTURE_ADDRESS_MODE_CLAMP,
                                          .AddressW = D3D12_TEXTURE_ADDRESS_MODE_CLAMP};
  const D3D12_ROOT_SIGNATURE_DESC desc{1, &table, 1, &sampler};
  ID3DBlob* blob = nullptr;
  Check(D3D12SerializeRootSignature(&desc, D3D_ROOT_SIGNATURE_VERSION_1_0, &blob, nullptr));
  ID3D12RootSignature* signature = nullptr;
  Check(device->CreateRootSignature(0, blob->GetBufferPointer(), blob->GetBufferSize(),
                                    IID_ID3D12RootSignature, Out(signature)));
  return signature;
}

ID3D12PipelineState* MakePipelineState([[maybe_unused]] const shc::Client& client,
                                       ID3D12Device* device, ID3D12RootSignature* signature,
                                       const std::string& vertex, const std::string& pixel) {
  D3D12_GRAPHICS_PIPELINE_STATE_DESC desc{
      .pRootSignature = signature,
      .VS = {vertex.data(), vertex.size()},
      .PS = {pixel.data(), pixel.size()},
      .SampleMask = UINT32_MAX,
      .RasterizerState = {D3D12_FILL_MODE_SOLID, D3D12_CULL_MODE_NONE},
      .PrimitiveTopologyType = D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
      .NumRenderTargets = 1,
      .RTVFormats = {kFormat},
      .SampleDesc = {1, 0}};
  desc.RasterizerState.DepthClipEnable = TRUE;
  desc.BlendState.RenderTarget[0].RenderTargetWriteMask = D3D12_COLOR_WRITE_ENABLE_ALL;
  ID3D12PipelineState* state = nullptr;
#ifdef _WIN32
  Check(CreateThroughCache(client, device, "textured 1", desc, state));
#else
  Check(device->CreateGraphicsPipelineState(&desc, IID_ID3D12PipelineState, Out(state)));
#endif
  return state;
}

ID3D12Resource* MakeResource(ID3D12Device* device, D3D12_HEAP_TYPE type,
                             const D3D12_RESOURCE_DESC& desc, D3D12_RESOURCE_STATES state) {
  const D3D12_HEAP_PROPERTIES heap{type};
  ID3D12Resource* resource = nullptr;
  Check(device->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &desc, state, nullptr,
                                        IID_ID3D12Resource, Out(resource)));
  return resource;
}

// An image, and a mapped buffer of its pixels.
struct Picture {
  Picture(ID3D12Device* device, bool is_target) {
    const D3D12_RESOURCE_FLAGS flags =
        is_target ? D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET : D3D12_RESOURCE_FLAG_NONE;
    state = is_target ? D3D12_RESOURCE_STATE_RENDER_TARGET : D3D12_RESOURCE_STATE_COPY_DEST;
    image.pResource = MakeResource(device, D3D12_HEAP_TYPE_DEFAULT,
                                   {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                    .Width = kSide,
                                    .Height = kSide,
                                    .DepthOrArraySize = 1,
                                    .MipLevels = 1,
                                    .Format = kFormat,
                                    .SampleDesc = {1, 0},
                                    .Flags = flags},
                                   state);
    buffer.PlacedFootprint = {0, {kFormat, kSide, kSide, 1, kRowPitch}};
    buffer.pResource = MakeResource(
        device, is_target ? D3D12_HEAP_TYPE_READBACK : D3D12_HEAP_TYPE_UPLOAD,
        {.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
         .Width = kSide * kRowPitch,
         .Height = 1,
         .DepthOrArraySize = 1,
         .MipLevels = 1,
         .SampleDesc = {1, 0},
         .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR},
        is_target ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_GENERIC_READ);
    const D3D12_DESCRIPTOR_HEAP_DESC desc{
        is_target ? D3D12_DESCRIPTOR_HEAP_TYPE_RTV : D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, 1,
        is_target ? D3D12_DESCRIPTOR_HEAP_FLAG_NONE : D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE};
    Check(device->CreateDescriptorHeap(&desc, IID_ID3D12DescriptorHeap, Out(heap)));
    view = heap->GetCPUDescriptorHandleForHeapStart();
    is_target ? device->CreateRenderTargetView(image.pResource, nullptr, view)
              : device->CreateShaderResourceView(image.pResource, nullptr, view);
  }

  uint32_t* Row(UINT y) const {
    char* bytes = nullptr;
    Check(buffer.pResource->Map(0, nullptr, Out(bytes)));
    return reinterpret_cast<uint32_t*>(bytes + y * kRowPitch);
  }

  void Transition(ID3D12GraphicsCommandList* commands, D3D12_RESOURCE_STATES next) {
    D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
    barrier.Transition = {image.pResource, 0, std::exchange(state, next), next};
    commands->ResourceBarrier(1, &barrier);
  }

  D3D12_TEXTURE_COPY_LOCATION image{.Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX};
  D3D12_TEXTURE_COPY_LOCATION buffer{.Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT};
  D3D12_RESOURCE_STATES state;
  ID3D12DescriptorHeap* heap = nullptr;
  D3D12_CPU_DESCRIPTOR_HANDLE view{};
};

void Draw(ID3D12GraphicsCommandList* commands, ID3D12RootSignature* signature, Picture& texture,
          Picture& target) {
  commands->CopyTextureRegion(&texture.image, 0, 0, 0, &texture.buffer, nullptr);
  texture.Transition(commands, D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
  commands->SetGraphicsRootSignature(signature);
  commands->SetDescriptorHeaps(1, &texture.heap);
  commands->SetGraphicsRootDescriptorTable(0, texture.heap->GetGPUDescriptorHandleForHeapStart());
  const D3D12_VIEWPORT viewport{0, 0, kSide, kSide, 0, 1};
  const D3D12_RECT scissor{0, 0, kSide, kSide};
  commands->RSSetViewports(1, &viewport);
  commands->RSSetScissorRects(1, &scissor);
  commands->OMSetRenderTargets(1, &target.view, FALSE, nullptr);
  commands->IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST);
  commands->DrawInstanced(3, 1, 0, 0);
  target.Transition(commands, D3D12_RESOURCE_STATE_COPY_SOURCE);
  commands->CopyTextureRegion(&target.buffer, 0, 0, 0, &target.image, nullptr);
  Check(commands->Close());
}

void ExecuteAndWait(ID3D12Device* device, ID3D12CommandList* commands) {
  const D3D12_COMMAND_QUEUE_DESC desc{D3D12_COMMAND_LIST_TYPE_DIRECT};
  ID3D12CommandQueue* queue = nullptr;
  Check(device->CreateCommandQueue(&desc, IID_ID3D12CommandQueue, Out(queue)));
  ID3D12Fence* fence = nullptr;
  Check(device->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_ID3D12Fence, Out(fence)));
  queue->ExecuteCommandLists(1, &commands);
  Check(queue->Signal(fence, 1));
  while (fence->GetCompletedValue() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) Fail("usage: textured VERTEX_SHADER PIXEL_SHADER");
  const shc::Client client;
  if (!client) Fail(shc_last_error());
  const std::string vertex = LoadShader(client, argv[1]);
  const std::string pixel = LoadShader(client, argv[2]);

  ID3D12Device* device = nullptr;
  Check(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_ID3D12Device, Out(device)));
  ID3D12RootSignature* signature = MakeRootSignature(device);
  ID3D12CommandAllocator* allocator = nullptr;
  Check(device->CreateCommandAllocator(D3D12_COMMAND_LIST_TYPE_DIRECT, IID_ID3D12CommandAllocator,
                                       Out(allocator)));
  ID3D12GraphicsCommandList* commands = nullptr;
  Check(device->CreateCommandList(0, D3D12_COMMAND_LIST_TYPE_DIRECT, allocator,
                                  MakePipelineState(client, device, signature, vertex, pixel),
                                  IID_ID3D12GraphicsCommandList, Out(commands)));

  Picture texture(device, /*is_target=*/false);
  Picture target(device, /*is_target=*/true);
  for (UINT y = 0; y < kSide; ++y) std::memcpy(texture.Row(y), kPicture[y], sizeof(kPicture[y]));
  Draw(commands, signature, texture, target);
  ExecuteAndWait(device, commands);
  for (UINT y = 0; y < kSide; ++y) std::printf("%08x %08x\n", target.Row(y)[0], target.Row(y)[1]);
}
