#version 450
layout(set = 0, binding = 0) uniform sampler2D scene;
layout(push_constant) uniform Camera { float exposure; float white; };
layout(constant_id = 0) const bool kEncodeGamma = true;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

vec3 Compress(vec3 light) { return light * (1.0 + light / (white * white)) / (1.0 + light); }

void main() {
  vec3 mapped = Compress(texture(scene, uv).rgb * exposure);
  colour = vec4(kEncodeGamma ? pow(max(mapped, 0.0), vec3(1.0 / 2.2)) : mapped, 1.0);
}
