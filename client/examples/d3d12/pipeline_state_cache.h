// Shares the driver's cached pipeline states between machines with the same adapter and driver.

#pragma once

#include <d3d12.h>
#include <dxgi1_4.h>

#include <cstdio>
#include <string>

#include "shadercache/shadercache.hpp"

/// Names a pipeline state by its shaders and by `name`, which must change with the rest of its
/// description.
inline std::string SlotOf(const char* name, const D3D12_GRAPHICS_PIPELINE_STATE_DESC& desc) {
  std::string slot = name;
  for (const D3D12_SHADER_BYTECODE& shader : {desc.VS, desc.PS}) {
    shc_digest digest;
    shc_digest_of(shader.pShaderBytecode, shader.BytecodeLength, &digest);
    for (const uint8_t byte : digest.bytes)
      slot += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  }
  return slot;
}

/// Fills in what `cache` says of the device's adapter and driver.
inline HRESULT DescribeAdapter(ID3D12Device* device, shc_d3d12_cache_desc& cache) {
  IDXGIFactory4* factory = nullptr;
  IDXGIAdapter* adapter = nullptr;
  DXGI_ADAPTER_DESC desc{};
  LARGE_INTEGER version{};
  HRESULT result = CreateDXGIFactory1(IID_PPV_ARGS(&factory));
  if (SUCCEEDED(result))
    result = factory->EnumAdapterByLuid(device->GetAdapterLuid(), IID_PPV_ARGS(&adapter));
  if (SUCCEEDED(result)) result = adapter->GetDesc(&desc);
  if (SUCCEEDED(result)) result = adapter->CheckInterfaceSupport(__uuidof(IDXGIDevice), &version);
  cache.vendor_id = desc.VendorId;
  cache.device_id = desc.DeviceId;
  cache.sub_sys_id = desc.SubSysId;
  cache.revision = desc.Revision;
  cache.driver_version = version.QuadPart;
  return result;
}

inline HRESULT CreateThroughCache(const shc::Client& client, ID3D12Device* device, const char* name,
                                  D3D12_GRAPHICS_PIPELINE_STATE_DESC desc,
                                  ID3D12PipelineState*& state) {
  constexpr uint32_t kCacheTimeoutMs = 2000;
  const std::string slot = SlotOf(name, desc);
  shc_d3d12_cache_desc cache{sizeof(cache), "textured", slot.c_str()};
  if (const HRESULT result = DescribeAdapter(device, cache); FAILED(result)) return result;

  const shc::Result fetched = client.FetchD3d12Cache(cache, kCacheTimeoutMs);
  desc.CachedPSO = {fetched->data, fetched->size};
  if (fetched->status == SHC_OK &&
      SUCCEEDED(device->CreateGraphicsPipelineState(&desc, IID_PPV_ARGS(&state)))) {
    std::printf("pipeline state: from the cache\n");
    return S_OK;
  }
  // The driver refuses a blob that does not fit, and then a new one takes its place.
  desc.CachedPSO = {};
  const HRESULT result = device->CreateGraphicsPipelineState(&desc, IID_PPV_ARGS(&state));
  if (FAILED(result)) return result;
  ID3DBlob* blob = nullptr;
  if (FAILED(state->GetCachedBlob(&blob))) {
    std::printf("pipeline state: compiled; the driver gives no blob\n");
    return S_OK;
  }
  const std::string_view bytes(static_cast<const char*>(blob->GetBufferPointer()),
                               blob->GetBufferSize());
  std::printf("pipeline state: compiled; publish %s\n",
              shc_status_name(client.PublishD3d12Cache(cache, bytes, kCacheTimeoutMs)));
  return S_OK;
}
