#version 460
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
layout(local_size_x = 8) in;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) buffer Values { vec4 values[]; };
layout(push_constant) uniform Push { vec2 place; };
void main() {
  uint index = gl_GlobalInvocationID.x;
  values[index] = Shade(values[index] + textureLod(picture, place, 0));
}
