// A tent-weighted blur. Its helper takes a texture and a sampler as values, which HLSL allows and
// Vulkan does not, so the front end's output must be legalized.
Texture2D source : register(t0);
SamplerState bilinear : register(s1);
cbuffer Blur : register(b2) {
  float2 stride;
  int radius;
};

float4 Tap(Texture2D image, SamplerState filter, float2 uv) {
  return image.SampleLevel(filter, uv, 0);
}

float4 main(float2 uv : TEXCOORD0) : SV_Target {
  float4 sum = 0;
  float total = 0;
  for (int i = -radius; i <= radius; ++i) {
    float weight = radius + 1 - abs(i);
    sum += weight * Tap(source, bilinear, uv + i * stride);
    total += weight;
  }
  return sum / total;
}
